#pragma once

#include "sched/kinds/batch_job/sync.h"

namespace picket::sched {

// Keeps a tally of each job's pods and the job's timers, and syncs the jobs that have changed.
class BatchJobController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override;
  void observe(Cluster& cluster, const Change& change) override;
  void reconcile(Cluster& cluster) override;
  [[nodiscard]] bool may_restart(const Object& owner, const Pod& pod, Interruption why) const override;
  void trim_retained_pods(Cluster& cluster, const Object& owner, const Pod& newest) override;

  [[nodiscard]] const PodTally& pods_of(const Metadata& job) const { return tallies_.at(job.created_in); }

 private:
  void observe_job(Cluster& cluster, const BatchJob* before, const BatchJob* after);
  void observe_pod(const Cluster& cluster, const Change& change);

  std::unordered_map<Serial, PodTally> tallies_;
  std::set<std::pair<Ref, Serial>> jobs_by_group_;
  // These are acted on in the step that brings them, since a new leader would not know of them.
  std::map<Serial, JobInputs> inputs_;
  absl::btree_set<Serial> dirty_;
  std::set<Serial> short_of_state_;  // Jobs that could not create all of their PodGroup's minimum.
  std::uint64_t state_releases_ = 0;
};

}  // namespace picket::sched
