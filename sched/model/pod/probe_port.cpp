#include "sched/model/pod/probe_port.h"

#include <algorithm>

#include "base/text.h"

namespace picket::sched {

std::optional<Port> resolve_port(const PortOrName& port, const Container& container) {
  if (const auto number = parse_integer<std::uint16_t>(port.text); number > 0) return Port(*number);
  const auto found = std::ranges::find(container.ports, port.text, &ContainerPort::name);
  return port.empty() || found == container.ports.end() ? std::nullopt : std::optional(found->port);
}

}  // namespace picket::sched
