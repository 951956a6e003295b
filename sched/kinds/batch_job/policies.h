#pragma once

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

struct FailureVerdict {
  FailureAction action = FailureAction::kCount;
  std::string message;  // For a job that fails by it.
};

// What podFailurePolicy makes of a pod that has failed.
FailureVerdict judge_failure(const BatchJobSpec& spec, const Pod& pod);

// The first rule of successPolicy that the completed indexes meet.
std::optional<std::size_t> met_success_rule(const BatchJobSpec& spec, const IndexSet& completed);

// Ten seconds, doubling up to ten minutes.
Seconds backoff_of(const Retry& retry);

}  // namespace picket::sched
