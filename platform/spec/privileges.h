#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace picket::platform {

// Whether the node's containers-common profile filters a container's system calls.
enum class Seccomp : std::uint8_t { kUnconfined, kRequired, kIfInstalled };

// What a container's securityContext says, beyond its user.
struct Privileges {
  std::vector<std::string> added;  // Capabilities by name, or ALL, as are the next.
  std::vector<std::string> dropped;
  bool privileged = false;
  bool read_only_root = false;
  bool no_escalation = false;  // Only these two also apply to a host pod.
  Seccomp seccomp = Seccomp::kUnconfined;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.added);
    visit.internal(2, self.dropped);
    visit.internal(3, self.privileged);
    visit.internal(4, self.read_only_root);
    visit.internal(5, self.no_escalation);
    visit.internal(6, self.seccomp);
  }
};

}  // namespace picket::platform
