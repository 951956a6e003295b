#pragma once

#include "sched/kinds/volcano_job/job.h"

namespace picket::sched {

// Something that has happened to a job or to one of its pods. It is never stored, since the step that stores
// its cause also acts on it.
struct PodEvent {
  enum class What : std::uint8_t {
    kResized,
    kPending,
    kNoLongerPending,
    kRunning,
    kRestarted,
    kSucceeded,
    kFailed,
    kEvicted,
    kInterrupted,  // A pod that may have run is deleted, and leaves no result.
    kUnreachable,  // An evicted pod's node is silent, so its replacement would not wait for its end.
  };

  What what = What::kResized;
  Replica replica;
  ObjectName pod;
  std::int32_t exit_code = 0;   // Of the pod's first container.
  bool costs_no_retry = false;  // The cluster caused the event, so it costs no retry.
  Serial serial;                // Of the pod.
  Condition disruption;         // Blank unless the pod was evicted.
};

}  // namespace picket::sched
