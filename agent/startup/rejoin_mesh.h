#pragma once

#include "agent/cluster/records.h"
#include "agent/config/options.h"
#include "agent/net/asio_loop.h"
#include "store/database.h"

namespace picket::agent {

// For a node whose database was set aside. The node proves its former key, the leader replaces the old
// identity with the new one, and the node takes back its pods. Waits for as long as there is no leader. With
// a token for another mesh, it only prepares the identity to join that one. Returns false if the node was
// removed.
Result<bool> rejoin(AsioLoop& loop, store::Database& database, const Options& options);

}  // namespace picket::agent
