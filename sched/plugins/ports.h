#pragma once

#include <set>

#include "sched/plugins/settings.h"

// The ports that plugins listen on. Pods may share their node's network, so picket chooses any port that the
// manifest leaves unset. A port that the manifest sets is a host port like any other.
namespace picket::sched {

inline constexpr const char* kPytorchPortName = "pytorchjob-port";
inline constexpr const char* kTensorflowPortName = "tfjob-port";
inline constexpr const char* kRayPortName = "gcs";
inline constexpr const char* kRayDashboardPortName = "dashboard";
inline constexpr const char* kRayClientPortName = "client-server";

// Below the kernel's ephemeral ports, Kubernetes' node ports and torchrun's default.
inline constexpr Port kFirstChosenPort{21'000};
inline constexpr std::int32_t kChosenPorts = 8'000;

// Zero if there is none.
Port port_of(const std::vector<JobPort>& ports, std::string_view name, const RoleName& role,
             std::int32_t index = 0);
// The first of `count` consecutive free ports, searching from a random port. If there is no such run, returns
// that random port.
Port pick_ports(const std::set<Port>& taken, std::int32_t count, std::uint64_t random);

}  // namespace picket::sched
