#include "sched/plugins/ports.h"

#include <algorithm>

namespace picket::sched {
namespace {

constexpr std::int32_t kPortRunMax = 1'000;

bool declares(const Role& role, Port port) {
  return std::ranges::any_of(role.pod.spec.containers, [&](const Container& container) {
    return std::ranges::count(container.ports, port, &ContainerPort::port) > 0;
  });
}

}  // namespace

std::vector<JobPort> wanted_ports(const VolcanoJobSpec& spec, const Plugins& plugins) {
  std::vector<JobPort> ports;
  for (const Role& role : spec.roles) {
    // A manifest that declares Volcano's default may well have it in a script too.
    const auto want = [&](const char* name, Port flag, Port usual, std::int32_t count = 1) {
      const Port fixed = !flag && declares(role, usual) ? usual : flag;
      ports.push_back({name, role.name, fixed, fixed ? 1 : std::clamp(count, 1, kPortRunMax)});
    };
    if (plugins.pytorch && role.name == plugins.pytorch->master)
      want(kPytorchPortName, plugins.pytorch->port, Port(23456));
    if (plugins.ray && role.name == plugins.ray->head) {
      want(kRayPortName, plugins.ray->port, Port(6379));
      want(kRayDashboardPortName, plugins.ray->dashboard_port, Port(8265));
      want(kRayClientPortName, plugins.ray->client_port, Port(10001));
    }
    const auto is_role = [&](const auto& each) { return each.second == role.name; };
    if (plugins.tensorflow && std::ranges::any_of(plugins.tensorflow->roles, is_role))
      want(kTensorflowPortName, plugins.tensorflow->port, Port(2222), role.replicas);
  }
  return ports;
}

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
