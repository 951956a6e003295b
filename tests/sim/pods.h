#pragma once

#include <map>
#include <memory>

#include "agent/cluster/event_loop.h"
#include "platform/supervisor.h"
#include "tests/sim/disk.h"
#include "tests/sim/history.h"

namespace picket::sim {

// One machine's pods, in place of Linux. They outlive its agent, and keep to platform::Supervisor's contract.
// A pod has one container, whose command is: work MILLISECONDS FIRST_EXIT_CODE clean|sticky.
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

  enum class Phase : std::uint8_t {
    kPreparing,
    kPrepared,
    kRunning,
    kBackingOff,
    kStopping,
    kStuck,
    kRebooted,
    kEnded
  };
  struct Pod {
    platform::Order order;
    platform::PodState state;
    std::optional<platform::PodState> reported;
    Phase phase = Phase::kPreparing;
    bool forgotten = false;
    std::optional<std::vector<platform::Order>> stray;  // The orders that wait for it to be swept.
    agent::Lifetime next_step;

    platform::ContainerState& container() { return state.containers.front(); }
    [[nodiscard]] const std::string& word(std::size_t i) const { return order.spec.containers[0].argv.at(i); }
    [[nodiscard]] bool has_process() const {
      return phase == Phase::kRunning || phase == Phase::kStopping || phase == Phase::kStuck;
    }
  };

  void take(const platform::Order& order);
  void forget(const platform::PodId& id);
  void pursue_goal(Pod& pod);
  void prepare(Pod& pod);
  void run(Pod& pod);
  void exit_by_itself(Pod& pod);
  void tear_down(Pod& pod);
  void end(Pod& pod);
  void report(Pod& pod, platform::Stage stage);
  void after(Duration delay, Pod& pod, void (Pods::*step)(Pod&));

  Scene& scene_;
  History& history_;
  const Disk& disk_;
  const sched::NodeName node_;
  const platform::MilliCpus capacity_;
  std::map<platform::PodId, Pod> pods_;
  platform::Supervisor::Listener listener_;
  int boots_ = 1;
  bool healed_ = false;
};

}  // namespace picket::sim
