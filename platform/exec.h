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
  Pid beside;  // The running container whose mounts a hook or a probe shares.
};

struct Child {
  Pid pid;
  Fd fault;  // Closes when the program starts, or first says why it could not.
};

// Forks a container's main process, and does not wait for it. The caller must have only one thread.
Result<Child> start_process(const ExecRequest& request);

}  // namespace picket::platform
