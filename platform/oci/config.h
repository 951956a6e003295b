#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/oci/process.h"
#include "platform/seccomp/profile.h"
#include "platform/spec/pod.h"

// The JSON that an OCI runtime reads and writes.
namespace picket::platform::oci {

struct Program {
  std::vector<std::string> arguments;
  std::string directory;
  Identity identity;
  bool terminal = false;
};

// What the node has made ready for one run.
struct Setup {
  std::string root;
  std::string cgroup;               // As the runtime sees it.
  std::vector<DeviceMount> mounts;  // For the runtime to mount after its default ones.
  std::vector<DeviceNode> devices;
  std::string pod_pids;  // The files of the namespaces that the pod's containers share.
  std::string pod_ipc;
  std::string pod_network;
  bool cgroup_namespace = false;
  std::optional<SeccompProfile> seccomp;
};

Result<std::string> config_json(const ContainerSpec& spec, const Program& program, const Setup& setup);
// For a further process of a running container.
Result<std::string> process_json(const ContainerSpec& spec, const Program& program);
// From a log of JSON lines. Empty if there is none.
std::string last_error_in(std::string_view log);

}  // namespace picket::platform::oci
