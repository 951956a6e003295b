#include "agent/leader/commit/committer.h"

#include "base/check.h"
#include "base/log.h"

namespace picket::agent {

Committer::Committer(EventLoop& loop, Storage& storage, Latencies& latencies, MemberId self, Hooks hooks)
    : loop_(loop),
      storage_(storage),
      term_(storage.view().term),
      hooks_(std::move(hooks)),
      read_index_(self, term_, hooks_.send),
      latency_recorder_(latencies) {}

void Committer::commit(store::Batch batch, const std::vector<sched::Change>& changes) {
  PICKET_CHECK(state_ == State::kIdle);
  if (batch.empty()) {
    state_ = State::kConfirming;
    read_index_.ask(storage_.view().raft_members);
    return finish_if_committed();
  }
  state_ = State::kProposing;
  latency_recorder_.proposed(changes, loop_.now());
  storage_.propose(term_, std::move(batch), lifetime_.guard([this](const Result<store::Index>& index) {
    if (!index) {
      log::warning("cannot store a change: {}", index.error().message);
      return loop_.post(lifetime_.guard(hooks_.on_failed));
    }
    state_ = State::kReplicating;
    index_ = *index;
    finish_if_committed();
  }));
}

void Committer::receive(MemberId from, const LeaderCheck& answer) {
  read_index_.receive(from, answer);
  finish_if_committed();
}

void Committer::remind() {
  if (is_confirming()) read_index_.remind(storage_.view().raft_members);
}

void Committer::finish_if_committed() {
  const store::View& view = storage_.view();
  if (!view.serving || view.term != term_) return;
  const bool applied = state_ == State::kReplicating && view.applied >= index_;
  if (!applied && !(is_confirming() && read_index_.confirmed(view.raft_members))) return;
  if (applied) latency_recorder_.committed(loop_.now());
  state_ = State::kIdle;
  hooks_.on_committed();
}

}  // namespace picket::agent
