#pragma once

#include "agent/cluster/records.h"
#include "agent/config/options.h"
#include "agent/net/asio_loop.h"
#include "store/database.h"

namespace picket::agent {

// What the data directory knows of this node, once it is a member. At its first start it joins the mesh that
// the token names, waiting for as long as that cannot be reached, or else founds one. Each stage is on disk
// before the next begins, so that it can be cut off anywhere.
Result<LocalState> join_or_create_mesh(AsioLoop& loop, store::Database& database, const Options& options,
                                       const std::string& host_name);

// Whether an enrolled node knows of a replica other than itself.
bool has_peers(const LocalState& local);
Result<Identity> make_identity();
}  // namespace picket::agent
