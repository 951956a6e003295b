#pragma once

#include <map>
#include <memory>

#include "platform/pod/pod_state_machine.h"
#include "platform/supervisor.h"
#include "tests/sim/disk.h"
#include "tests/sim/history.h"
#include "tests/sim/pod_model.h"

namespace picket::sim {

// One machine's pods. The real platform::PodStateMachine decides about each, and its actions are carried out
// on a PodModel, which outlives the agent.
class Pods {
 public:
  Pods(Scene& scene, History& history, const Disk& disk, sched::NodeName node, platform::MilliCpus capacity);

  std::unique_ptr<platform::Supervisor> open(const std::vector<platform::Order>& known,
                                             platform::Supervisor::Listener listener);
  // Every process ends, and some pods' files are lost.
  void lose_power();
  // From now on every pod can be prepared, and none sticks.
  void heal();

  [[nodiscard]] platform::BootId boot() const { return platform::BootId(fmt::format("boot-{}", boots_)); }
  [[nodiscard]] bool idle() const;

 private:
  class Supervisor;

  // Ends with the agent.
  struct Worker {
    platform::PodSpec spec;
    platform::PodStateMachine machine;
    // Set for a pod that an earlier agent left and this one does not know: the orders that wait for its
    // removal.
    std::optional<std::vector<platform::Order>> orphan;
    agent::Lifetime lifetime;
    agent::Lifetime timer;
  };

  void close();
  void take(const platform::Order& order, platform::Origin origin);
  void forget(const platform::PodId& id);
  void handle(Worker& worker, platform::PodEvent event);
  void perform(Worker& worker, platform::PodAction action);
  // Runs `job` after `delay`, and hands the state machine the event that it returns.
  void answer(Worker& worker, Duration delay, std::function<platform::PodEvent()> job);

  platform::PodEvent find_monitor(Worker& worker);
  platform::PodEvent launch_monitor(Worker& worker, const platform::Record& record);
  platform::PodEvent replace_monitor(Worker& worker);
  platform::PodEvent check_teardown(const Worker& worker, const platform::pod_action::CheckTeardown& check);
  void connect(Worker& worker, PodModel& pod);
  void publish(const Worker& worker, platform::PodState state);
  void remove(const platform::PodId& id);
  void check_start(const platform::PodId& id);
  PodModel* model_of(const Worker& worker);

  Scene& scene_;
  History& history_;
  const Disk& disk_;
  const sched::NodeName node_;
  const platform::MilliCpus capacity_;
  std::map<platform::PodId, PodModel> models_;
  std::map<platform::PodId, Worker> workers_;
  platform::Supervisor::Listener listener_;
  int boots_ = 1;
  bool healed_ = false;
};

}  // namespace picket::sim
