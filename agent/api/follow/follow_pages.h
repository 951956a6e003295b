#pragma once

#include "agent/protocol/reply.h"

namespace picket::agent {

// Asks for a Follow a page at a time, so that a job with many pods holds up no loop, and gives `done` the
// whole. The object and the revision are those of the first page, so a Follow from that revision misses no
// change. `on_page` may edit each page, and ends the call by returning false.
void follow_in_pages(RequestHandler& mesh, Follow request, std::function<bool(Reply<Follow>&)> on_page,
                     OnReply<Follow> done);

}  // namespace picket::agent
