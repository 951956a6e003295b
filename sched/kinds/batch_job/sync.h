#pragma once

#include "sched/kinds/batch_job/pod_tally.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// What has happened to a job since it was last synced.
struct JobInputs {
  std::vector<std::shared_ptr<const Object>> ended_pods;
  bool past_deadline = false;
  bool backoff_over = false;
  std::vector<std::int32_t> indexes_past_backoff;
};

// kShortOfState: the job needs more pods than the mesh's state has room for, and must be synced when that has
// shrunk.
enum class SyncOutcome : std::uint8_t { kDone, kShortOfState };

// Counts the pods that have ended, decides the job's outcome, and creates or deletes pods. `pods` follows the
// changes that this makes.
SyncOutcome sync_job(Cluster& cluster, BatchJob job, const PodTally& pods, const JobInputs& inputs);

}  // namespace picket::sched
