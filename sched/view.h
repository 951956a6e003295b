#pragma once

#include "sched/overview.h"
#include "sched/placement/diagnose.h"
#include "sched/placement/fair_shares.h"

namespace picket::sched {

// The cluster as callers see it: objects with their usage, counts and reasons for waiting filled in.
class View {
 public:
  explicit View(const Cluster& cluster) : cluster_(&cluster), diagnoser_(cluster) {}
  static View without_reasons(const Cluster& cluster) {
    View view(cluster);
    view.diagnoser_.reset();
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
  void derive(Job& job);
  std::vector<QueueRoom> queue_rooms();
  std::optional<Explanation> explain(Serial gang);

  const Cluster* cluster_;
  std::optional<Diagnoser> diagnoser_;
  std::optional<FairShares> shares_;
};

}  // namespace picket::sched
