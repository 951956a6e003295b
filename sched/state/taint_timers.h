#pragma once

#include "sched/model/pod/pod.h"
#include "sched/state/placement_rules.h"
#include "sched/state/timers.h"

// How long each pod may stay under the NoExecute taints of its node.
namespace picket::sched {

// A pod meets this taint while its node is silent.
inline constexpr const char* kUnreachableTaint = "node.kubernetes.io/unreachable";
inline constexpr Seconds kDefaultUnreachableToleration{300};
inline constexpr Seconds kAppUnreachableToleration{60};

// Whether the spec has a toleration of its own for that taint, with or without a time.
bool tolerates_unreachable(const PodSpec& spec);

// Starts a timer for each NoExecute taint that is new to a bound pod, and cancels those of taints that are
// gone. A timer's detail is its taint.
void time_tolerations(Timers<Instant>& timers, const Pod& pod, const PlacementRules& rules,
                      const std::vector<Taint>& taints, Instant now);

}  // namespace picket::sched
