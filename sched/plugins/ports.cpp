#include "sched/plugins/ports.h"

#include <algorithm>

namespace picket::sched {

Port port_of(const std::vector<JobPort>& ports, std::string_view name, const RoleName& role,
             std::int32_t index) {
  for (const JobPort& each : ports) {
    if (each.name == name && each.role == role) return each.of(index);
  }
  return {};
}

Port pick_ports(const std::set<Port>& taken, std::int32_t count, std::uint64_t random) {
  const std::int32_t starts = kChosenPorts - count + 1;
  const auto offset = static_cast<std::int32_t>(random % static_cast<std::uint64_t>(starts));
  for (std::int32_t i = 0; i < starts; ++i) {
    const Port first(kFirstChosenPort.value + (offset + i) % starts);
    const auto next = taken.lower_bound(first);
    if (next == taken.end() || next->value >= first.value + count) return first;
  }
  return Port(kFirstChosenPort.value + offset);
}

}  // namespace picket::sched
