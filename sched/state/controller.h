#pragma once

#include "sched/model/descriptor.h"
#include "sched/state/gang.h"

namespace picket::sched {

// Why a pod that may have done work would be stopped, through no fault of its own.
enum class Interruption : std::uint8_t {
  kReclaim,   // Another queue wants its fair share.
  kNodeLoss,  // The pod's node is silent, so the pod may still be running.
  kEviction,  // A caller asks for it, as a drain does.
};

// Brings the objects of one kind, and what they own, to the state that their specs ask for. All that a
// controller holds follows from the records, so a new leader's controller comes to the same conclusions.
class Controller {
 public:
  virtual ~Controller() = default;
  [[nodiscard]] virtual std::unique_ptr<Controller> clone() const = 0;

  // Hears of every change of a record, also while the records are loaded. It may set timers, and must not
  // change a record.
  virtual void observe(Cluster& cluster, const Change& change) = 0;

  // These two act on what was observed and on due timers, and cost next to nothing if there is neither. The
  // first is called before and between placements, and the second once every job's status is up to date.
  virtual void reconcile(Cluster& /*cluster*/) {}
  virtual void reconcile_after_scheduling(Cluster& /*cluster*/) {}

  // For a kind that owns pods: whether the owner's author allows the pod's work to be redone.
  [[nodiscard]] virtual bool may_restart(const Object& /*owner*/, const Pod& /*pod*/,
                                         Interruption /*why*/) const {
    return false;
  }
  // Whether check_disruption() may object to the loss of this pod.
  [[nodiscard]] virtual bool guards(const Pod& /*pod*/) const { return false; }
  // Fails, with the reason, if these pods must not all be stopped now.
  [[nodiscard]] virtual Result<> check_disruption(const Cluster& /*cluster*/,
                                                  std::span<const Serial> /*pods*/,
                                                  Interruption /*why*/) const {
    return {};
  }
  // A deleted pod has just been retained for its output. Erases the retained pods that are no longer worth
  // keeping.
  virtual void trim_retained_pods(Cluster& /*cluster*/, const Object& /*owner*/, const Pod& /*newest*/) {}
};

// The controller of a kind whose workload makes its pods. Each `gang` is the serial of such an object.
class GangController : public Controller {
 public:
  // The gang's members have changed.
  virtual void sync_status(Cluster& cluster, Serial gang) = 0;
  // A pod for the first replica of this role that has neither a pod nor a result.
  [[nodiscard]] virtual Pod make_pod(const Cluster& cluster, Serial gang, const RoleName& role) const = 0;
  // Pods are about to be bound to these nodes.
  virtual void before_binding(Cluster& cluster, Serial gang, const std::vector<PodsPerNode>& plan) = 0;
  // Adds to a pod what depends on its node.
  virtual void on_binding(Cluster& cluster, Pod& pod) = 0;
  // A finished pod has been deleted, and the gang must keep its outcome.
  virtual void record_result(Cluster& cluster, const Replica& replica, PodPhase outcome) = 0;
  // The gang has been below its minimum for too long, and its other pods are about to be evicted.
  virtual void on_below_minimum(Cluster& cluster, Serial gang) = 0;
  // A pod that is not restartable is on a node that will not be waited for any longer.
  virtual void on_node_lost(Cluster& cluster, Serial gang, std::string message) = 0;
};

// One controller for each kind that has one. A copy is independent.
class Controllers {
 public:
  Controllers();
  Controllers(const Controllers& other);
  Controllers(Controllers&&) = default;
  Controllers& operator=(Controllers) = delete;
  ~Controllers() = default;

  [[nodiscard]] Controller& of(Kind kind) const { return *all_.at(kind); }
  void for_each(const auto& visit) const {
    for (const auto& [kind, controller] : all_) visit(*controller);
  }
  // Each asks every controller. The first returns whether any changed a record.
  bool reconcile_after_scheduling(Cluster& cluster) const;
  [[nodiscard]] bool guard(const Pod& pod) const;
  [[nodiscard]] Result<> check_disruption(const Cluster& cluster, std::span<const Serial> pods,
                                          Interruption why) const;

  StoreFormat format{1};  // The mesh's. No controller makes an object of a later one unasked.

 private:
  std::map<Kind, std::unique_ptr<Controller>> all_;
};

}  // namespace picket::sched
