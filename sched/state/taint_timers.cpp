#include "sched/state/taint_timers.h"

#include <algorithm>

namespace picket::sched {

void TaintTimers::follow(Serial pod, const Rules& rules, const std::vector<Taint>& taints, Instant now) {
  std::vector<Due> timers;
  for (const Taint& taint : taints) {
    if (taint.effect != TaintEffect::kNoExecute) continue;
    const std::optional<Seconds> patience = rules.patience_with(taint);
    if (!patience) continue;
    Due due{now + *patience, pod, text_of(taint)};
    const std::vector<Due>& running = by_pod_[pod];
    const auto same = std::ranges::find(running, due.taint, &Due::taint);
    if (same != running.end()) due.at = same->at;
    timers.push_back(std::move(due));
  }
  forget(pod);
  if (timers.empty()) return;
  due_.insert(timers.begin(), timers.end());
  by_pod_.emplace(pod, std::move(timers));
}

void TaintTimers::follow_unreachable(const Pod& pod, std::vector<Taint> taints, Instant now) {
  Rules rules{.tolerations = pod.spec.tolerations};
  const bool has_its_own = std::ranges::any_of(rules.tolerations, [](const Toleration& each) {
    return (each.key.empty() || each.key == kUnreachableTaint) &&
           each.effect.value_or(TaintEffect::kNoExecute) == TaintEffect::kNoExecute;
  });
  if (!has_its_own) {
    // One that can run nowhere else has nothing to gain from being replaced.
    const bool tied = pod.status.pinned || pod.spec.node_selector.contains(kHostnameLabel);
    rules.tolerations.push_back({.key = kUnreachableTaint, .test = TolerationTest::kExists});
    if (!tied) rules.tolerations.back().lasts = kUnreachablePatience;
  }
  taints.push_back({kUnreachableTaint, "", TaintEffect::kNoExecute});
  follow(pod.metadata.created_in, rules, taints, now);
}

void TaintTimers::forget(Serial pod) {
  const auto timers = by_pod_.extract(pod);
  if (!timers) return;
  for (const Due& due : timers.mapped()) due_.erase(due);
}

}  // namespace picket::sched
