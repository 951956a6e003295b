#pragma once

#include "sched/model/descriptor.h"
#include "sched/model/values/count_or_percent.h"

namespace picket::sched {

enum class UnhealthyEviction : std::uint8_t { kIfHealthyBudget, kAlwaysAllow };
constexpr auto names(UnhealthyEviction) { return spellings("IfHealthyBudget", "AlwaysAllow"); }

struct DisruptionBudgetSpec {
  std::optional<CountOrPercent> min_available;
  std::optional<LabelSelector> selector;  // An empty one selects every pod of the namespace, and none no pod.
  std::optional<CountOrPercent> max_unavailable;
  std::optional<UnhealthyEviction> unhealthy;
  Unread unread;

  bool operator==(const DisruptionBudgetSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "minAvailable", self.min_available);
    visit(2, "selector", self.selector);
    visit(3, "maxUnavailable", self.max_unavailable);
    visit(4, "unhealthyPodEvictionPolicy", self.unhealthy);
  }
};

// Filled in when the budget is read, so that no change of a pod rewrites it.
struct DisruptionBudgetStatus {
  Generation observed;
  std::int32_t allowed = 0;
  std::int32_t healthy = 0;
  std::int32_t healthy_min = 0;
  std::int32_t expected = 0;
  std::vector<Condition> conditions;
  Unread unread;

  bool operator==(const DisruptionBudgetStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "observedGeneration", self.observed);
    visit(2, "disruptionsAllowed", self.allowed);
    visit(3, "currentHealthy", self.healthy);
    visit(4, "desiredHealthy", self.healthy_min);
    visit(5, "expectedPods", self.expected);
    visit(6, "conditions", self.conditions);
  }
};

using DisruptionBudget = Resource<DisruptionBudgetSpec, DisruptionBudgetStatus>;

template <>
inline constexpr Kind kKindOf<DisruptionBudget> = Kind{22};

template <>
struct Registration<kKindOf<DisruptionBudget>> {
  using Type = DisruptionBudget;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
