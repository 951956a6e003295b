#include "sched/kinds/replica_set/controller.h"

#include "sched/kinds/apps/controller.h"
#include "sched/kinds/apps/pod_control.h"
#include "sched/kinds/replica_set/replica_set.h"

namespace picket::sched {
namespace {

// Those that serve least go first, then those that share a node, then the newest.
std::vector<Serial> surplus_replicas(const AppPods& pods, std::int32_t count) {
  std::vector<std::tuple<bool, bool, bool, std::int32_t, std::int32_t, std::int64_t>> order;
  std::map<NodeName, std::int32_t> on_node;
  for (const auto& [serial, pod] : pods.all) {
    if (!pod.active) continue;
    order.emplace_back(pod.placed, pod.ready, pod.available, pod.deletion_cost, --on_node[pod.node],
                       -static_cast<std::int64_t>(serial.value));
  }
  std::ranges::partial_sort(order, order.begin() + count);
  std::vector<Serial> surplus;
  for (const auto& each : std::span(order).first(static_cast<std::size_t>(count)))
    surplus.emplace_back(static_cast<std::uint64_t>(-std::get<5>(each)));
  return surplus;
}

class ReplicaSetController final : public AppController {
 public:
  ReplicaSetController() : AppController(kKindOf<ReplicaSet>) {}

  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<ReplicaSetController>(*this);
  }

  [[nodiscard]] bool may_restart(const Object& /*owner*/, const Pod& /*pod*/,
                                 Interruption /*why*/) const override {
    return true;
  }

  [[nodiscard]] bool guards(const Pod& pod) const override { return is_of_app(pod); }

  [[nodiscard]] Result<> check_disruption(const Cluster& cluster, std::span<const Serial> pods,
                                          Interruption why) const override {
    if (why != Interruption::kReclaim) return {};
    std::map<Serial, std::int32_t> ready_left;  // By the first of the sets that serve together.
    for (const Serial serial : pods) {
      const Object& pod = cluster.records().at(serial);
      const Object* set = cluster.records().find(app_of(pod));
      if (set == nullptr || !is_ready(object_cast<Pod>(pod))) continue;
      const std::set<Serial> sets = sets_beside(cluster, *set);
      const auto [left, is_new] = ready_left.try_emplace(*sets.begin(), 0);
      for (const Serial each : sets) left->second += is_new ? pods_of(each).ready : 0;
      if (--left->second == 0) return fail("it is the last ready replica");
    }
    return {};
  }

 private:
  // All the sets of its Deployment, or else the set alone.
  static std::set<Serial> sets_beside(const Cluster& cluster, const Object& set) {
    const std::optional<Owner> owner = owner_of(set);
    if (!owner) return {set.metadata().created_in};
    return cluster.owners().dependents_of(owner->kind, set.metadata().name_space, owner->reference->uid);
  }

  AppSyncOutcome sync(Cluster& cluster, Serial serial) override {
    const AppPods& pods = pods_of(serial);
    PodControl control(cluster, serial, pods);
    auto& set = object_cast<ReplicaSet>(control.app());
    const std::int32_t wanted = *set.spec.replicas;
    if (pods.active() > wanted) {
      for (const Serial pod : surplus_replicas(pods, pods.active() - wanted)) {
        retire_app_pod(cluster, pod);
        if (cluster.budget.is_spent()) break;
      }
    } else if (pods.active() < wanted) {
      const bool in_rollout = std::ranges::any_of(sets_beside(cluster, control.app()), [&](Serial each) {
        return each != serial && pods_of(each).active() > 0;
      });
      while (pods.active() < wanted &&
             control.create(control.make_pod(set.spec.pod), {.in_rollout = in_rollout})) {
      }
    }
    ReplicaSetStatus& status = set.status;
    status.wanted = wanted;
    status.pods = pods.active();
    status.ready = pods.ready;
    status.available = pods.available;
    status.terminating = pods.terminating;
    return control.finish();
  }
};

}  // namespace

std::unique_ptr<Controller> make_replica_set_controller() { return std::make_unique<ReplicaSetController>(); }

}  // namespace picket::sched
