#include "sched/kinds/deployment/controller.h"

#include "sched/kinds/deployment/sync.h"

namespace picket::sched {
namespace {

class DeploymentController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<DeploymentController>(*this);
  }

  void observe(Cluster& cluster, const Change& change) override {
    queue_.observe(change);
    const Object& object = change.latest();
    const Serial serial = object.metadata().created_in;
    if (holds<ReplicaSet>(object)) {
      const std::optional<Owner> owner = owner_of(object);
      const Serial deployment = owner ? serial_in(owner->reference->uid) : Serial();
      if (cluster.records().contains(deployment)) queue_.add(deployment);
    } else if (holds<Deployment>(object) && change.after) {
      queue_.add(serial);
    } else if (holds<Deployment>(object)) {
      cluster.timers.cancel({kDeploymentTimers, serial});
      queue_.forget(serial);
      watching_pods_.erase(serial);
      overdue_.erase(serial);
    }
  }

  void reconcile(Cluster& cluster) override { scheduled_ = cluster.records().revision(); }

  void reconcile_after_scheduling(Cluster& cluster) override {
    while (const std::optional<Timer> due = cluster.timers.take_due(kDeploymentTimers, cluster.now.boot)) {
      overdue_.insert(due->subject);
      queue_.add(due->subject);
    }
    if (std::exchange(reviewed_, scheduled_) != scheduled_) {
      for (const Serial deployment : watching_pods_) queue_.add(deployment);
    }
    queue_.drain(cluster, [&](Serial serial) {
      const DeploymentSynced synced =
          sync_deployment(cluster, serial, {scheduled_, overdue_.erase(serial) > 0});
      tally(watching_pods_, serial, synced.watches_pods ? 1 : -1);
      return synced.outcome;
    });
  }

 private:
  AppWorkQueue queue_;
  std::set<Serial> watching_pods_;
  std::set<Serial> overdue_;
  Revision scheduled_;  // Placement has seen every pod up to this.
  Revision reviewed_;
};

}  // namespace

std::unique_ptr<Controller> make_deployment_controller() { return std::make_unique<DeploymentController>(); }

}  // namespace picket::sched
