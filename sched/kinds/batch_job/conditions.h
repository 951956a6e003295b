#pragma once

#include <algorithm>

#include "sched/kinds/batch_job/job.h"

namespace picket::sched {

// A job gets SuccessCriteriaMet or FailureTarget when its outcome is decided, and Complete or Failed once
// none of its pods is terminating.
enum class JobCondition : std::uint8_t {
  kSuspended,
  kSuccessCriteriaMet,
  kFailureTarget,
  kComplete,
  kFailed
};
constexpr auto names(JobCondition) {
  return spellings("Suspended", "SuccessCriteriaMet", "FailureTarget", "Complete", "Failed");
}

// Null unless the condition is True.
inline const Condition* condition_of(const BatchJobStatus& status, JobCondition type) {
  const auto found = std::ranges::find(status.conditions, name_of(type), &Condition::type);
  return found != status.conditions.end() && found->status == "True" ? &*found : nullptr;
}

// SuccessCriteriaMet or FailureTarget. Null while the outcome is open.
inline const Condition* outcome_of(const BatchJobStatus& status) {
  const Condition* failure = condition_of(status, JobCondition::kFailureTarget);
  return failure != nullptr ? failure : condition_of(status, JobCondition::kSuccessCriteriaMet);
}

inline void set_condition(BatchJobStatus& status, JobCondition type, bool holds, std::string reason,
                          std::string message, WallTime now) {
  const auto found = std::ranges::find(status.conditions, name_of(type), &Condition::type);
  // g++ 12 miscompiles a braced list that is assigned straight to a conditional expression.
  Condition& condition = found != status.conditions.end() ? *found : status.conditions.emplace_back();
  condition = {std::string(name_of(type)), holds ? "True" : "False", std::move(reason), std::move(message),
               now};
}

}  // namespace picket::sched
