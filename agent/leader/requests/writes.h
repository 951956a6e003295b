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

// Gives callers' writes to the scheduler, each once, however often it is asked and whoever leads.
class WriteApplier {
 public:
  explicit WriteApplier(std::map<MemberId, AppliedWrites> outcomes) : applied_(std::move(outcomes)) {}

  // Returns nothing for a write whose member has stopped waiting for it.
  template <WriteRequest R>
  std::optional<Reply<R>> apply(sched::Scheduler& scheduler, const WriteId& id, const R& request,
                                sched::Now now);
  void forget(MemberId member);
  // With a reason, until it is called with none.
  void refuse_new_work(std::string why) { no_new_work_ = std::move(why); }
  // The outcomes must commit with their effects.
  void take_changes(store::Batch& batch);

 private:
  std::map<MemberId, AppliedWrites> applied_;
  std::set<MemberId> changed_;
  std::string no_new_work_;
};

}  // namespace picket::agent
