#include "sched/kinds/stateful_set/controller.h"

#include "sched/kinds/apps/controller.h"
#include "sched/kinds/stateful_set/claims.h"
#include "sched/kinds/stateful_set/sync.h"

namespace picket::sched {
namespace {

// Its pods are not restartable: none is replaced while it may still run.
class StatefulSetController final : public AppController {
 public:
  StatefulSetController() : AppController(kKindOf<StatefulSet>) {}

  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<StatefulSetController>(*this);
  }

  void observe(Cluster& cluster, const Change& change) override {
    AppController::observe(cluster, change);
    const Object& object = change.latest();
    if (const auto* set = object_cast<StatefulSet>(&object);
        set != nullptr && !change.after && set->spec.retention.when_deleted == ClaimRetention::kDelete)
      deleted_sets_.push_back(change.before);
    if (!holds<Pod>(object) || !app_of(object)) return;
    const auto is_hidden = [](const Object* pod) {
      return pod != nullptr && object_cast<Pod>(*pod).status.tombstone;
    };
    if (is_hidden(change.before.get())) force_deleted_.erase(force_deleted_.find(ref_of(object)));
    if (is_hidden(change.after.get())) force_deleted_.insert(ref_of(object));
    // The pod may be of an earlier set of the same name.
    sync_later(cluster.records().serial_of(*owner_ref_of(object)));
  }

  void reconcile(Cluster& cluster) override {
    AppController::reconcile(cluster);
    for (const std::shared_ptr<const Object>& set : std::exchange(deleted_sets_, {}))
      delete_claims(cluster, object_cast<StatefulSet>(*set), std::nullopt);
  }

 private:
  AppSyncOutcome sync(Cluster& cluster, Serial serial) override {
    return sync_stateful_set(cluster, serial, pods_of(serial), force_deleted_);
  }

  std::multiset<Ref> force_deleted_;
  // Acted on in the step that deletes them, since a new leader would not know of them.
  std::vector<std::shared_ptr<const Object>> deleted_sets_;
};

}  // namespace

std::unique_ptr<Controller> make_stateful_set_controller() {
  return std::make_unique<StatefulSetController>();
}

}  // namespace picket::sched
