#pragma once

#include <string>

#include "agent/daemon/self_removal.h"
#include "agent/net/asio_loop.h"

// What becomes of a data directory whose node is no longer a member.
namespace picket::agent {

// Waits for the node's pods to end, stops the loop's threads, and deletes the database with its keys and
// Secrets. For Departure::kRemoved it then fails with a message for the operator.
Result<> wipe_node(AsioLoop& loop, const std::string& data_dir, Departure how);

// Fails if this node was removed. Otherwise a service manager would restart it with its --join, and so bring
// it back as a new node.
Result<> check_not_removed(const std::string& data_dir);

}  // namespace picket::agent
