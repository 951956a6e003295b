#pragma once

#include <functional>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/cluster/records.h"
#include "agent/node/local_pods.h"

namespace picket::agent {

// What a node knows without a leader.
struct LocalKnowledge {
  // Null on a worker. Any records from its time as a replica may be years old, and would honour revoked
  // credentials.
  std::function<Result<std::vector<store::Record>>()> read_records;
  std::vector<store::RaftMember> raft_members;
  std::vector<LocalPod> pods;
};

// Answers a StaleRequest from this node's replica or, if it has none, from its own pods. The work is done on
// the reader's thread.
void read_stale(EventLoop& loop, LocalKnowledge knowledge, Request request, OnAnyReply done);

}  // namespace picket::agent
