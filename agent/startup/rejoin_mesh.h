#pragma once

#include "agent/cluster/records.h"
#include "agent/config/options.h"
#include "agent/net/asio_loop.h"
#include "store/database.h"

namespace picket::agent {

// For a node whose database was set aside: on the strength of its former key, has the leader put its new
// identity in the old one's place, and takes back its pods. It waits for as long as there is no leader.
// With a token for another mesh, it leaves the identity to join by that. False if the node was removed.
Result<bool> rejoin(AsioLoop& loop, store::Database& database, const Options& options);

}  // namespace picket::agent
