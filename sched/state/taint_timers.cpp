#include "sched/state/taint_timers.h"

#include <algorithm>

namespace picket::sched {

bool tolerates_unreachable(const PodSpec& spec) {
  return std::ranges::any_of(spec.tolerations, [](const Toleration& each) {
    return (each.key.empty() || each.key == kUnreachableTaint) &&
           each.effect.value_or(TaintEffect::kNoExecute) == TaintEffect::kNoExecute;
  });
}

void TaintTimers::follow(Serial pod, const PlacementRules& rules, const std::vector<Taint>& taints,
                         Instant now) {
  std::vector<Due> timers;
  for (const Taint& taint : taints) {
    if (taint.effect != TaintEffect::kNoExecute) continue;
    const std::optional<Seconds> tolerated_for = rules.toleration_time(taint);
    if (!tolerated_for) continue;
    Due due{now + *tolerated_for, pod, text_of(taint), now};
    const std::vector<Due>& running = by_pod_[pod];
    const auto same = std::ranges::find(running, due.taint, &Due::taint);
    if (same != running.end()) due = *same;
    timers.push_back(std::move(due));
  }
  forget(pod);
  if (timers.empty()) return;
  due_.insert(timers.begin(), timers.end());
  by_pod_.emplace(pod, std::move(timers));
}

void TaintTimers::follow_unreachable(const Pod& pod, std::vector<Taint> taints, Instant now) {
  PlacementRules rules{.tolerations = pod.spec.tolerations};
  if (!tolerates_unreachable(pod.spec)) {
    rules.tolerations.push_back({.key = kUnreachableTaint, .test = TolerationTest::kExists});
    rules.tolerations.back().lasts = kDefaultUnreachableToleration;
  }
  taints.push_back({kUnreachableTaint, "", TaintEffect::kNoExecute});
  follow(pod.metadata.created_in, rules, taints, now);
}

void TaintTimers::postpone(const Due& due, Instant until) {
  for (Due& each : by_pod_.at(due.pod)) {
    if (each.taint != due.taint) continue;
    due_.erase(each);
    each.at = until;
    due_.insert(each);
  }
}

void TaintTimers::forget(Serial pod) {
  const auto timers = by_pod_.extract(pod);
  if (!timers) return;
  for (const Due& due : timers.mapped()) due_.erase(due);
}

}  // namespace picket::sched
