#include <algorithm>

#include "sched/validation/kinds.h"

namespace picket::sched {

constexpr std::size_t kTaintsMax = 256;

Verdict<> normalize_kind(Node& node) {
  NodeSpec& spec = node.spec;
  if (spec.unschedulable == false) spec.unschedulable.reset();
  const Field taints{"spec.taints"};
  if (spec.taints.size() > kTaintsMax)
    return taints.invalid(fmt::format("must have at most {} items", kTaintsMax));
  for (std::size_t i = 0; i < spec.taints.size(); ++i) {
    const Taint& taint = spec.taints[i];
    PICKET_TRY((taints[i] / "key").check(check_label_key(taint.key)));
    PICKET_TRY((taints[i] / "value").check(check_label_value(taint.value)));
    if (!taint.effect)
      return (taints[i] / "effect").invalid("must be NoSchedule, PreferNoSchedule or NoExecute");
    const auto is_same = [&](const Taint& other) {
      return other.key == taint.key && other.effect == taint.effect;
    };
    if (std::ranges::count_if(spec.taints, is_same) > 1)
      return taints[i].invalid("another taint has this key and effect");
  }
  return {};
}

}  // namespace picket::sched
