#include "sched/state/taint_timers.h"

#include <algorithm>

namespace picket::sched {
namespace {

void time_each_taint(Timers<Instant>& timers, Serial pod, const PlacementRules& rules,
                     const std::vector<Taint>& taints, Instant now) {
  std::vector<Timer> outdated = timers.running(TimerPurpose::kToleration, pod);
  for (const Taint& taint : taints) {
    if (taint.effect != TaintEffect::kNoExecute) continue;
    const std::optional<Seconds> tolerated = rules.toleration_time(taint);
    if (!tolerated) continue;
    const Timer timer{TimerPurpose::kToleration, pod, text_of(taint)};
    if (std::erase(outdated, timer) == 0) timers.set(timer, now + *tolerated, now);
  }
  for (const Timer& timer : outdated) timers.cancel(timer);
}

}  // namespace

bool tolerates_unreachable(const PodSpec& spec) {
  return std::ranges::any_of(spec.tolerations, [](const Toleration& each) {
    return (each.key.empty() || each.key == kUnreachableTaint) &&
           each.effect.value_or(TaintEffect::kNoExecute) == TaintEffect::kNoExecute;
  });
}

void time_tolerations(Timers<Instant>& timers, const Pod& pod, const PlacementRules& rules,
                      const std::vector<Taint>& taints, Instant now) {
  const Serial serial = pod.metadata.created_in;
  if (pod.status.task != TaskStatus::kUnknown) return time_each_taint(timers, serial, rules, taints, now);
  PlacementRules while_silent{.tolerations = pod.spec.tolerations};
  if (!tolerates_unreachable(pod.spec)) {
    while_silent.tolerations.push_back({.key = kUnreachableTaint, .test = TolerationTest::kExists});
    while_silent.tolerations.back().toleration_seconds =
        is_of_app(pod) ? kAppUnreachableToleration : kDefaultUnreachableToleration;
  }
  std::vector<Taint> all = taints;
  all.push_back({kUnreachableTaint, "", TaintEffect::kNoExecute});
  time_each_taint(timers, serial, while_silent, all, now);
}

}  // namespace picket::sched
