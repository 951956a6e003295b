#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"
#include "platform/linux/file.h"
#include "platform/spec/pod.h"

namespace picket::platform {

struct StartRequest {
  const ContainerSpec& spec;
  const PodCgroup& pod_cgroup;
  const PodCgroup& cgroup;  // The container's.
  std::string scratch;
  const Fd& out;
  const Fd& err;
  Pid running_container;   // The running container whose mounts a hook, a probe or an exec shares.
  const Fd* in = nullptr;  // Null for /dev/null. If it is a terminal, it becomes the controlling one.
  std::size_t index = 0;   // Of the container in its pod.
  const Fd* tenant_namespace = nullptr;
  Pid pid_namespace_of;  // With Sharing::kPod, a process that is in the pod's.
};

struct Child {
  Pid pid;
  Fd fault;  // Closes when the program starts, or first says why it could not.
  // In an image, `pid` is at first a process that calls the runtime, names the program's here, and exits.
  Fd successor;
  bool in_image = false;
  std::optional<Cgroup> task_counter;  // In an image, its container's cgroup with the pids controller.
  Fd terminal;                         // The master of the one that the runtime made, once that is named.

  // Takes up the program's PID, if that has been named, and returns whether it did.
  bool follow();
};

// Forks a process of a container, and does not wait for it. The caller must have only one thread.
Result<Child> start_process(const StartRequest& request);

// By the node's /etc, the primary one first. Empty if it runs as the agent does.
std::vector<gid_t> groups_for(const ContainerSpec& spec);
// Unblocks every signal, and gives each its default action.
void reset_signals();

}  // namespace picket::platform
