#pragma once

#include <unordered_set>

#include "sched/state/cluster.h"

namespace picket::sched {

// Limits how often pending gangs search for victims. Almost any change may create victims, and a failed
// search examines every pod. So unless searches are cheap, they run in periodic rounds, each with a budget.
// One sweep through the pending queue, in which each shape fails at most once, may take several rounds.
class PreemptionThrottle {
 public:
  // Whether a round begins now, given this many pending shapes.
  bool begin_round(const Cluster& cluster, std::size_t shapes);
  void note_search(const std::string& shape, std::int64_t pods_examined, bool found);
  void end_step() { budget_left_.reset(); }
  // Makes the next step begin a sweep, however large the cluster.
  void search_now(Instant now);

  [[nodiscard]] bool may_search(const std::string& shape) const {
    return budget_left_ > 0 && !failed_.contains(shape);
  }
  [[nodiscard]] std::optional<Instant> wake_at() const { return due_; }

 private:
  std::optional<std::int64_t> budget_left_;  // Set once this step has begun a round.
  std::optional<Instant> due_;
  Revision swept_at_;
  bool cut_short_ = false;
  std::unordered_set<std::string> failed_;  // The shapes that found no victims in this sweep.
};

}  // namespace picket::sched
