#include "sched/kinds/disruption_budget/controller.h"

namespace picket::sched {
namespace {

bool is_healthy(const Pod& pod) { return !is_deleted(pod) && is_ready(pod); }

}  // namespace

std::unique_ptr<Controller> DisruptionBudgetController::clone() const {
  return std::make_unique<DisruptionBudgetController>(*this);
}

void DisruptionBudgetController::Selected::add(const Object* object, std::int32_t count) {
  const Pod* pod = object_cast<Pod>(object);
  if (pod == nullptr || !is_resident(*object) || pod->status.tombstone || !includes(*pod)) return;
  if (is_healthy(*pod)) healthy += count;
  const Serial app = is_of_app(*pod) ? serial_in(owner_of(*pod)->reference->uid) : Serial();
  by_owner[app] += count;
  if (by_owner[app] == 0) by_owner.erase(app);
}

void DisruptionBudgetController::observe(Cluster& cluster, const Change& change) {
  const Object& object = change.latest();
  const Metadata& metadata = object.metadata();
  if (const auto here = holds<Pod>(object) ? budgets_.find(metadata.name_space) : budgets_.end();
      here != budgets_.end()) {
    for (auto& [budget, selected] : here->second) {
      selected.add(change.before.get(), -1);
      selected.add(change.after.get(), 1);
    }
  }
  const auto* budget = object_cast<DisruptionBudget>(&object);
  if (budget == nullptr) return;
  std::map<Serial, Selected>& here = budgets_[metadata.name_space];
  if (!change.after) {
    here.erase(metadata.created_in);
    if (here.empty()) budgets_.erase(metadata.name_space);
    return;
  }
  if (change.before && object_cast<DisruptionBudget>(*change.before).spec.selector == budget->spec.selector)
    return;
  Selected& selected = here[metadata.created_in] = {};
  if (budget->spec.selector) selected.selector = requirements_in(*budget->spec.selector);
  const Records& records = cluster.records();
  for (const Serial pod : records.list(Kind::kPod, metadata.name_space)) {
    if (records.resident_pod(pod) != nullptr) selected.add(&records.at(pod), 1);
  }
}

DisruptionBudgetStatus DisruptionBudgetController::status_of(const Cluster& cluster,
                                                             const DisruptionBudget& budget) const {
  const Selected& selected = budgets_.at(budget.metadata.name_space).at(budget.metadata.created_in);
  const DisruptionBudgetSpec& spec = budget.spec;
  DisruptionBudgetStatus status{.observed = budget.metadata.generation, .healthy = selected.healthy};
  // An app is expected to have what it asks for, or each eviction would lower the bar for the next.
  const bool by_apps = spec.max_unavailable || (spec.min_available && is_percent(*spec.min_available));
  std::set<Serial> counted;
  for (const auto& [serial, pods] : selected.by_owner) {
    const Object* app = by_apps ? cluster.records().find(serial) : nullptr;
    if (const std::optional<Owner> owner = app != nullptr ? owner_of(*app) : std::nullopt)
      app = cluster.records().find(owner->reference->uid);
    if (app == nullptr) {
      status.expected += pods;
    } else if (counted.insert(app->metadata().created_in).second) {
      status.expected += read_app(*app)->wanted();
    }
  }
  if (spec.min_available) status.healthy_min = count_of(*spec.min_available, status.expected, Rounding::kUp);
  if (spec.max_unavailable)
    status.healthy_min =
        std::max(status.expected - count_of(*spec.max_unavailable, status.expected, Rounding::kUp), 0);
  status.allowed = std::max(status.healthy - status.healthy_min, 0);
  status.conditions = {
      {"DisruptionAllowed", status.allowed > 0 ? "True" : "False",
       status.allowed > 0 ? "SufficientPods" : "InsufficientPods",
       fmt::format("{} pods are healthy, and {} must be", status.healthy, status.healthy_min),
       budget.metadata.created_at}};
  return status;
}

bool DisruptionBudgetController::guards(const Pod& pod) const {
  return budgets_.contains(pod.metadata.name_space);
}

Result<> DisruptionBudgetController::check_disruption(const Cluster& cluster, std::span<const Serial> pods,
                                                      Interruption /*why*/) const {
  std::map<Serial, std::int32_t> taken;  // Healthy pods, by budget.
  for (const Serial serial : pods) {
    const Pod& pod = cluster.records().pod(serial);
    if (!guards(pod) || is_deleted(pod) || has_outcome(pod) || !has_started(pod)) continue;
    for (const auto& [each, selected] : budgets_.at(pod.metadata.name_space)) {
      if (!selected.includes(pod)) continue;
      const auto& budget = object_cast<DisruptionBudget>(cluster.records().at(each));
      if (!is_healthy(pod) && budget.spec.unhealthy == UnhealthyEviction::kAlwaysAllow) continue;
      const DisruptionBudgetStatus status = status_of(cluster, budget);
      if (is_healthy(pod)) ++taken[each];
      if (status.healthy - taken[each] >= status.healthy_min) continue;
      return fail(fmt::format("the disruption budget {} needs {} ready pod{}, and has {}",
                              budget.metadata.name, status.healthy_min, status.healthy_min == 1 ? "" : "s",
                              status.healthy));
    }
  }
  return {};
}

}  // namespace picket::sched
