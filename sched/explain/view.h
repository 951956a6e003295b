#pragma once

#include "sched/explain/messages.h"
#include "sched/explain/overview.h"
#include "sched/explain/why_pending.h"
#include "sched/queue/fair_shares.h"

namespace picket::sched {

// The cluster as callers see it: objects with their usage, counts and reasons for waiting filled in.
class View {
 public:
  View(const Cluster& cluster, const PendingQueue& pending)
      : cluster_(&cluster), reason_finder_(std::in_place, cluster, pending) {}
  static View without_reasons(const Cluster& cluster) { return View(cluster); }

  Object show(Object object);
  // The gangs that are left when time is up are listed without their reasons.
  Overview overview(const TimeIsUp& time_is_up);

  // For a Descriptor's derive_status(). A view without reasons finds none.
  [[nodiscard]] const Cluster& cluster() const { return *cluster_; }
  [[nodiscard]] bool has_reasons() const { return reason_finder_.has_value(); }
  const FairShares& fair_shares();
  std::optional<PendingReason> pending_reason_of(Serial gang);
  std::optional<Explanation> explain(Serial gang);
  // What holds a job up: an image pull, the pending reason of `waiting_gang`, or a silent node.
  std::optional<Explanation> explain_job(const Metadata& job, Serial waiting_gang, bool has_silent_pods);

 private:
  explicit View(const Cluster& cluster) : cluster_(&cluster) {}

  std::vector<QueueOverview> queue_overviews();

  const Cluster* cluster_;
  std::optional<PendingReasonFinder> reason_finder_;
  std::optional<FairShares> shares_;
};

// The amounts that queues share out, and the number of pods.
ResourceList shared_part_of(const ResourceAccounts& accounts, const ResourceVector& room);

}  // namespace picket::sched
