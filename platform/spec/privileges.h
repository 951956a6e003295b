#pragma once

#include <string>
#include <vector>

namespace picket::platform {

// What a container's securityContext says, beyond its user.
struct Privileges {
  std::vector<std::string> added;  // Capabilities by name, or ALL, as are the next.
  std::vector<std::string> dropped;
  bool privileged = false;
  bool read_only_root = false;
  bool no_escalation = false;  // The only setting here that also applies to a host pod.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.added);
    visit.internal(2, self.dropped);
    visit.internal(3, self.privileged);
    visit.internal(4, self.read_only_root);
    visit.internal(5, self.no_escalation);
  }
};

}  // namespace picket::platform
