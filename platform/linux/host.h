#pragma once

#include <cstddef>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "platform/spec/pod.h"

// What the kernel says about this machine.
namespace picket::platform {

struct Host {
  std::string name;
  std::string arch;  // As Kubernetes spells it: amd64, arm64, arm.
  BootId boot;
  MilliCpus cpu;  // The CPUs that this process may run on.
  Bytes memory;
  Bytes own_memory;  // The same, or the limit of this process's cgroup if that is lower.
  Bytes disk;        // The size of the data directory's filesystem.
  std::string kernel;
  std::string distribution;
};

Result<Host> read_host(const std::string& data_dir);

Result<BootId> read_boot_id();
// The same as Host::arch.
const char* own_architecture();

Instant boot_time();
WallTime wall_time();
std::string random_bytes(std::size_t count);

}  // namespace picket::platform
