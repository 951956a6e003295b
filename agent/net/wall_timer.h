#pragma once

#include "agent/cluster/event_loop.h"

namespace asio {
class io_context;
}

namespace picket::agent {

std::unique_ptr<WallTimer> make_wall_timer(asio::io_context& context, Work on_expiry);

}  // namespace picket::agent
