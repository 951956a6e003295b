#pragma once

#include <map>
#include <optional>
#include <set>

#include "agent/cluster/records.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Gives callers' writes to the scheduler, each once, however often it is asked and whoever leads.
class WriteApplier {
 public:
  explicit WriteApplier(std::map<MemberId, AppliedWrites> outcomes) : outcomes_(std::move(outcomes)) {}

  // Nothing for a write that its member has stopped waiting for.
  std::optional<Reply> apply(sched::Scheduler& scheduler, MemberId from, const ForwardedRequest& ask,
                             sched::Now now);
  void forget(MemberId member);
  // With a reason, until it is called with none.
  void refuse_new_work(std::string why) { no_new_work_ = std::move(why); }
  // The outcomes must commit with their effects.
  void take_changes(store::Batch& batch);

 private:
  std::map<MemberId, AppliedWrites> outcomes_;
  std::set<MemberId> changed_;
  std::string no_new_work_;
};

}  // namespace picket::agent
