#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/node/local_pods.h"
#include "agent/protocol/reply.h"
#include "store/replica.h"

namespace picket::agent {

// What a node knows without a leader.
struct LocalKnowledge {
  // False on a worker. Any records from its time as a replica may be years old, and would honour revoked
  // credentials.
  bool has_replica = false;
  store::View view;
  LocalPods pods;
};

// Answers StaleRequests from this node's replica or, if it has none, from its own pods. The work is done on
// the reader's thread, which keeps the loaded records for the reads that follow.
class StaleReads {
 public:
  StaleReads(EventLoop& loop, std::string data_dir);

  void serve(LocalKnowledge knowledge, Request request, OnAnyReply done);
  // Frees the loaded records, before any later work of the reader's thread.
  void unload();

  struct Replica;

 private:
  EventLoop& loop_;
  std::shared_ptr<Replica> replica_;  // For the reader's thread.
  bool may_be_loaded_ = false;
  std::unique_ptr<Timer> unload_timer_;
};

}  // namespace picket::agent
