#pragma once

#include "sched/kinds/disruption_budget/disruption_budget.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// Counts each budget's pods, and refuses the disruptions that a budget has no room for. It changes no record.
class DisruptionBudgetController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override;
  void observe(Cluster& cluster, const Change& change) override;
  [[nodiscard]] bool guards(const Pod& pod) const override;
  [[nodiscard]] Result<> check_disruption(const Cluster& cluster, std::span<const Serial> pods,
                                          Interruption why) const override;

  [[nodiscard]] DisruptionBudgetStatus status_of(const Cluster& cluster,
                                                 const DisruptionBudget& budget) const;

 private:
  // Of the selected pods that hold resources, or are bare and wait.
  struct Selected {
    std::optional<Selector> selector;
    std::int32_t healthy = 0;
    std::map<Serial, std::int32_t> by_owner;  // Zero for the pods of no app.

    [[nodiscard]] bool includes(const Pod& pod) const {
      return selector && matches(*selector, pod.metadata.labels);
    }
    void add(const Object* pod, std::int32_t count);
  };

  std::map<NamespaceName, std::map<Serial, Selected>> budgets_;
};

}  // namespace picket::sched
