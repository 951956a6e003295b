#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"
#include "platform/linux/file.h"
#include "platform/spec/pod.h"

// What is common to starting a container's process on the host and in an image.
namespace picket::platform {

struct StartRequest {
  const ContainerSpec& spec;
  const PodCgroup& pod_cgroup;
  const PodCgroup& cgroup;  // The container's.
  std::string scratch;
  const Fd& out;
  const Fd& err;
  Pid running_container;   // For a hook, a probe or an exec: the container's process, whose mounts to join.
  const Fd* in = nullptr;  // Null for /dev/null. If it is a terminal, it becomes the controlling one.
  std::size_t index = 0;   // The container's position in its pod.
  const Fd* tenant_namespace = nullptr;
  Pid pid_namespace_of;  // With Sharing::kPod, a process that is in the pod's.
};

struct Child {
  Pid pid;
  // Closes when the program starts. Before that, it yields the reason if the program could not start.
  Fd fault;
  // In an image, `pid` is at first a helper that calls the OCI runtime, sends the program's PID on this
  // socket, and exits.
  Fd successor;
  bool in_image = false;
  std::optional<Cgroup> task_counter;  // In an image, its container's cgroup with the pids controller.
  Fd terminal;  // The master of the terminal that the runtime made. It comes with the PID.

  // Replaces `pid` with the program's, if the helper has sent that. Returns whether it has.
  bool follow();
};

// The container's groups by the node's /etc/group, the primary one first. Empty if the container runs as the
// agent's user.
std::vector<gid_t> groups_for(const ContainerSpec& spec);
// Unblocks every signal, and gives each its default action.
void reset_signals();

}  // namespace picket::platform
