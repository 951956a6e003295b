#pragma once

#include <string_view>

namespace picket::platform {

// The name under which picket-pods.service runs the program.
inline constexpr std::string_view kPodsUnitName = "picket-pods";
inline constexpr std::string_view kPodsUnitCgroup = "/system.slice/picket-pods.service";

// The main process of the unit whose cgroup the pods live in. It keeps that unit alive and its cgroup fit to
// be an agent's parent. On SIGTERM it has the monitors halt their pods, and waits for them. Returns an exit
// status.
int run_pods_unit();

}  // namespace picket::platform
