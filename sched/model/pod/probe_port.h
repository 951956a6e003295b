#pragma once

#include <optional>

#include "sched/model/pod/pod_spec.h"

namespace picket::sched {

// Nothing if `port` is neither a port number nor the name of one of the container's ports.
std::optional<Port> resolve_port(const PortOrName& port, const Container& container);

}  // namespace picket::sched
