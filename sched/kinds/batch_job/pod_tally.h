#pragma once

#include <set>

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// Whether the job counts the pod as succeeded or failed, and may replace it. A stuck pod has ended, so that
// it holds up no job.
bool has_ended(const Pod& pod);

// The pods of one job, summed so that no change of a pod costs a walk over the others.
struct PodTally {
  std::set<Serial> active;    // Neither deleted nor finished.
  std::set<Serial> unplaced;  // The active pods that have no node.
  std::set<Serial> retained;
  std::int32_t unended = 0;
  IndexSet occupied;  // The indexes of the pods that have not ended.
  std::int32_t ready = 0;
  std::int32_t terminating = 0;
  std::int32_t on_silent_nodes = 0;
  std::int64_t restarts = 0;  // Of the containers of active pods.

  // Adds a pod for a count of 1, and removes it for -1.
  void add(const Pod& pod, std::int32_t count);
};

}  // namespace picket::sched
