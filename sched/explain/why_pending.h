#pragma once

#include "sched/place/gang_request.h"
#include "sched/queue/pending_queue.h"

namespace picket::sched {

// Finds why gangs are pending, by trying to place them. Caches its answers, so the cluster must not change.
class PendingReasonFinder {
 public:
  PendingReasonFinder(const Cluster& cluster, const PendingQueue& pending)
      : cluster_(&cluster), pending_(&pending) {}

  // Nothing for a gang that is not pending, or that the next step will place.
  const std::optional<PendingReason>& pending_reason_of(Serial gang);

  // Nothing unless the gang's queue is fifo, and another gang is first in it.
  [[nodiscard]] std::optional<PendingReason> gang_ahead_of(Serial gang) const;

 private:
  std::optional<PendingReason> diagnose(Serial serial);

  const Cluster* cluster_;
  const PendingQueue* pending_;
  std::map<Serial, std::optional<PendingReason>> by_gang_;
  std::map<std::string, std::optional<PendingReason>> by_shape_;
};

// Every reason why a gang is pending. PendingReasonFinder gives only the first.
std::vector<PendingReason> all_pending_reasons(const Cluster& cluster, const PendingQueue& pending,
                                               Serial gang);

}  // namespace picket::sched
