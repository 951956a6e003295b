#pragma once

#include <map>
#include <optional>
#include <set>

#include "agent/cluster/records.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Names a write across retries and changes of leader.
struct WriteId {
  MemberId member;
  RequestId request;
  Sequence oldest_write;  // The member will never send an earlier write again.
};

// Applies callers' writes to the scheduler exactly once, across retries and changes of leader.
class WriteApplier {
 public:
  explicit WriteApplier(std::map<MemberId, AppliedWrites> outcomes) : applied_(std::move(outcomes)) {}

  // Returns nothing for a write whose member has stopped waiting for it.
  template <WriteRequest R>
  std::optional<Reply<R>> apply(sched::Scheduler& scheduler, const WriteId& id, const R& request,
                                sched::Now now);
  void forget(MemberId member);
  // Creates are refused with this reason, until a call with an empty one.
  void refuse_new_work(std::string why) { no_new_work_ = std::move(why); }
  [[nodiscard]] bool takes_new_work() const { return no_new_work_.empty(); }
  // The record of applied writes must commit in the same batch as their effects.
  void take_changes(store::Batch& batch);

 private:
  std::map<MemberId, AppliedWrites> applied_;
  std::set<MemberId> changed_;
  std::string no_new_work_;
};

}  // namespace picket::agent
