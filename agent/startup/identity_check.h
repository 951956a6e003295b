#pragma once

#include "agent/cluster/records.h"
#include "agent/config/options.h"
#include "agent/net/asio_loop.h"
#include "store/database.h"

// Keeps a machine that starts from a copy of a member's disk from acting as that member.
namespace picket::agent {

Result<Location> read_location(const std::string& data_dir);

struct StartingNode {
  AsioLoop& loop;
  store::Database& database;
  const Options& options;
  Location location;
  std::string host_name;
};

// Asks the mesh, before the node votes or touches a pod. A disk that has moved waits for --node-timeout, in
// case the original machine is only restarting; any other disk does not wait for a leader. Fails with
// kNotAMember for a copy, at every later start too, and with EUCLEAN if the node's own disk was rolled back.
Result<> check_not_a_copy(const StartingNode& node);

// Records this start on the disk before the leader hears of it, so that the leader never knows of a later
// start than the disk does.
Incarnation count_start(const StartingNode& node, const LastStart& last);

// For a running agent that a peer has rejected as a duplicate: makes the next check_not_a_copy() fail.
Result<> note_identity_in_use(store::Database& database);

}  // namespace picket::agent
