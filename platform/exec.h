#pragma once

#include <string>

#include "base/result.h"
#include "platform/cgroup.h"
#include "platform/file.h"
#include "platform/pod.h"

namespace picket::platform {

struct ExecRequest {
  const ContainerSpec& spec;
  const PodCgroup& cgroup;
  std::string scratch;
  const Fd& out;
  const Fd& err;
  Pid beside;              // The running container whose mounts a hook, a probe or an exec shares.
  const Fd* in = nullptr;  // Only an exec has one. If it is a terminal, it becomes the controlling one.
};

struct Child {
  Pid pid;
  Fd fault;  // Closes when the program starts, or first says why it could not.
};

// Forks a process of a container, and does not wait for it. The caller must have only one thread.
Result<Child> start_process(const ExecRequest& request);

}  // namespace picket::platform
