#pragma once

#include <string_view>

namespace picket::platform {

// The name under which picket-pods.service runs the program.
inline constexpr std::string_view kPodsUnitName = "picket-pods";
inline constexpr std::string_view kPodsUnitCgroup = "/system.slice/picket-pods.service";

// The main process of picket-pods.service, in whose cgroup the pods live. It keeps that unit active, and
// moves itself to a leaf cgroup so that controllers can be delegated. On SIGTERM it has the monitors stop
// their pods, and waits for them. Returns an exit status.
int run_pods_unit();

}  // namespace picket::platform
