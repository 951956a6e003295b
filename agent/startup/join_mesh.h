#pragma once

#include "agent/cluster/records.h"
#include "agent/net/asio_loop.h"
#include "agent/net/tls.h"
#include "agent/protocol/request.h"
#include "agent/startup/options.h"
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
// One try, at all the addresses at once, by a node that does not act as a member yet. A refusal that may pass
// is ServiceUnavailable, and is returned only if no address has another answer.
Reply ask_as_non_member(AsioLoop& loop, Tls& tls, const std::vector<Address>& addresses, const Hello& request,
                        Duration patience = Duration(10'000));

}  // namespace picket::agent
