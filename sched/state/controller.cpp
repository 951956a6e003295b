#include "sched/state/controller.h"

#include "sched/state/cluster.h"

namespace picket::sched {

std::unique_ptr<Controller> Descriptor::make_controller() const { return nullptr; }

Controllers::Controllers() {
  for (const KindInfo& kind : all_kinds()) {
    if (std::unique_ptr<Controller> controller = descriptor_of(kind.kind).make_controller())
      all_.emplace(kind.kind, std::move(controller));
  }
}

Controllers::Controllers(const Controllers& other) : format(other.format) {
  for (const auto& [kind, controller] : other.all_) all_.emplace(kind, controller->clone());
}

bool Controllers::reconcile_after_scheduling(Cluster& cluster) const {
  const Revision before = cluster.records().revision();
  for_each([&](Controller& controller) { controller.reconcile_after_scheduling(cluster); });
  return cluster.records().revision() != before;
}

bool Controllers::guard(const Pod& pod) const {
  return std::ranges::any_of(all_, [&](const auto& each) { return each.second->guards(pod); });
}

Result<> Controllers::check_disruption(const Cluster& cluster, std::span<const Serial> pods,
                                       Interruption why) const {
  for (const auto& [kind, controller] : all_) PICKET_TRY(controller->check_disruption(cluster, pods, why));
  return {};
}

}  // namespace picket::sched
