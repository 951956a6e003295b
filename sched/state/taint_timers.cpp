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

void TaintTimers::forget(Serial pod) {
  const auto timers = by_pod_.extract(pod);
  if (!timers) return;
  for (const Due& due : timers.mapped()) due_.erase(due);
}

}  // namespace picket::sched
