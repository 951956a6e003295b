#pragma once

#include "agent/mesh/world.h"

namespace asio {
class io_context;
}

namespace picket::agent {

std::unique_ptr<WallAlarm> make_wall_alarm(asio::io_context& context, Work ring);

}  // namespace picket::agent
