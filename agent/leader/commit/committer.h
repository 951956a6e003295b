#pragma once

#include <optional>

#include "agent/cluster/storage.h"
#include "agent/leader/commit/latency_recorder.h"
#include "agent/leader/commit/read_index.h"

namespace picket::agent {

// Commits one step at a time. For a step with nothing to write, it confirms with a quorum that this node
// still leads, which costs no disk write.
class Committer {
 public:
  struct Hooks {
    SendFrame send;
    Work on_committed;  // May be called from within commit().
    Work on_failed;     // The batch could not be stored.
  };

  Committer(EventLoop& loop, Storage& storage, Latencies& latencies, MemberId self, Hooks hooks);

  // `changes` are those that the batch holds, for the latency metrics.
  void commit(store::Batch batch, const std::vector<sched::Change>& changes);
  void receive(MemberId from, const LeaderCheck& answer);
  void on_new_view() { finish_if_committed(); }
  // While it confirms the leadership, call remind() now and then, since frames may be lost.
  [[nodiscard]] bool is_confirming() const { return state_ == State::kConfirming; }
  void remind();

 private:
  enum class State : std::uint8_t { kIdle, kConfirming, kProposing, kReplicating };

  void finish_if_committed();

  EventLoop& loop_;
  Storage& storage_;
  const Term term_;
  Hooks hooks_;
  ReadIndex read_index_;
  LatencyRecorder latency_recorder_;
  State state_ = State::kIdle;
  store::Index index_;  // Of the entry that is replicating.
  Lifetime lifetime_;
};

}  // namespace picket::agent
