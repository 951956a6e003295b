#pragma once

#include "sched/explain/messages.h"
#include "sched/explain/overview.h"
#include "sched/explain/why_pending.h"
#include "sched/queue/fair_shares.h"

namespace picket::sched {

// The cluster as callers see it: objects with their usage, counts and reasons for waiting filled in.
class View {
 public:
  explicit View(const Cluster& cluster) : cluster_(&cluster), reason_finder_(cluster) {}
  static View without_reasons(const Cluster& cluster) {
    View view(cluster);
    view.reason_finder_.reset();
    return view;
  }

  Object show(Object object);
  Overview overview();

 private:
  void derive(auto& /*stored_whole*/) {}
  void derive(Pod& pod);
  void derive(ResourceQuota& quota);
  void derive(PodGroup& group);
  void derive(Queue& queue);
  void derive(VolcanoJob& job);
  std::vector<QueueOverview> queue_overviews();
  std::optional<Explanation> explain(Serial gang);

  const Cluster* cluster_;
  std::optional<PendingReasonFinder> reason_finder_;
  std::optional<FairShares> shares_;
};

}  // namespace picket::sched
