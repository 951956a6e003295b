#pragma once

#include <string>

#include "agent/daemon/self_removal.h"
#include "agent/net/asio_loop.h"

// What becomes of a data directory whose node is no longer a member.
namespace picket::agent {

// Waits for the node's pods to go, stops the loop's threads, and deletes the database with its keys and
// Secrets. For a node that was removed, it then fails with what to tell the operator.
Result<> wipe_node(AsioLoop& loop, const std::string& data_dir, Departure how);

// A service manager would restart a removed node with its --join, and so bring it back as a new one.
Result<> check_not_removed(const std::string& data_dir);

}  // namespace picket::agent
