#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/pod/pod_events.h"
#include "platform/teardown/teardown_tracker.h"

namespace picket::platform {

constexpr Duration kLongestGrace = std::chrono::hours(24 * 365);

enum class Origin : std::uint8_t {
  kNew,  // There is no monitor and no file to look for.
  kEarlierAgent,
};

// Every decision that the agent makes about one pod. It does no I/O and reads no clock: PodWorker carries out
// its actions on Linux, and the simulation on a model. A new pod, an adopted one, and one that has outlived
// its monitor or a reboot all pass through the same states:
//
//   images --> find monitor --> connected --> monitor gone --> no task left --> cleanup --> ended
//                                   ^                               |
//                                   +----------- launch <-----------+  if it is to run again
//
// A monitor that is killed while its containers run is replaced, and the pod is connected again.
class PodStateMachine {
 public:
  enum class State : std::uint8_t {
    kCreated,
    kResolvingImages,
    kFindingMonitor,
    kAwaitingFindRetry,
    kLaunching,
    kAwaitingReplacement,  // The monitor was killed while containers ran. Replacements are spaced out.
    kReplacing,
    kConnected,
    kConnectedChecking,     // The monitor is slow to end its pod, and a check is outstanding.
    kDisconnectedChecking,  // The monitor hung up during that check.
    // From here on the pod has no monitor.
    kCheckingCgroup,
    kTearingDown,
    kTearingDownChecking,
    // From here on the pod has no task.
    kAwaitingDevices,
    kReleasingVolumes,
    kSavingRecord,
    kReleasingImages,
    kEnded,
    kRemovingFiles,
  };

  struct Setup {
    Origin origin = Origin::kNew;
    BootId boot;
    PodCgroup cgroup;  // For a new monitor. An adopted pod's cgroup is in its record.
    Duration stuck_after{0};
    bool has_images = false;
    bool has_volumes = false;
  };

  struct Now {
    Instant boot;
    WallTime wall;
  };

  PodStateMachine(const Order& order, Setup setup, Instant now);

  [[nodiscard]] std::vector<PodAction> handle(PodEvent event, Now now);
  // When TimerFired is due. Any event may change this.
  [[nodiscard]] std::optional<Instant> wake_at() const { return wake_at_; }

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] Goal goal() const { return goal_; }
  [[nodiscard]] const Record& record() const { return record_; }
  [[nodiscard]] const std::optional<PodState>& published() const { return published_; }
  [[nodiscard]] bool is_monitor_gone() const { return state_ >= State::kCheckingCgroup; }
  [[nodiscard]] bool has_ended() const { return state_ >= State::kEnded; }
  [[nodiscard]] bool is_forgotten() const { return forgotten_; }
  // Whether the pod may have processes that would outlive the agent.
  [[nodiscard]] bool may_have_processes() const {
    return !has_ended() && (goal_ != Goal::kPrepared || record_.started);
  }

 private:
  // A monitor that dies before its first report would die again, so it is not launched in a loop.
  enum class LastLaunch : std::uint8_t { kNone, kSilent, kReported };

  void on(pod_event::Created event);
  void on(pod_event::Ordered event);
  void on(pod_event::Forgotten event);
  void on(pod_event::OutputCapped event);
  void on(pod_event::TimerFired event);
  void on(pod_event::MonitorReported event);
  void on(pod_event::MonitorHungUp event);
  void on(pod_event::ImagesResolved event);
  void on(pod_event::MonitorConnected event);
  void on(pod_event::MonitorAbsent event);
  void on(pod_event::MonitorFailed event);
  void on(pod_event::CgroupChecked event);
  void on(pod_event::TeardownChecked event);
  void on(const pod_event::FingerprintRead& event);
  void on(pod_event::CleanupStepDone event);

  void enter(State state, std::optional<Instant> wake_at = std::nullopt);
  void enter(State state, PodAction action);

  void restore_record(Result<std::optional<Record>> saved);
  void launch();
  void send_goal();
  void on_monitor_gone();
  void plan_check(State state);
  void begin_check(bool has_monitor);
  void on_no_task_left();
  void finish();
  void publish();

  [[nodiscard]] bool is_connected() const;
  [[nodiscard]] bool is_to_run_again() const;
  [[nodiscard]] const char* why_exits_are_lost() const;
  [[nodiscard]] std::optional<Stage> stage() const;

  const Setup setup_;
  const PodId id_;
  const std::size_t container_count_;
  const Restart restart_;
  const Duration grace_;
  const BootId started_in_;

  State state_ = State::kCreated;
  std::optional<Instant> wake_at_;
  Goal goal_;
  std::string device_fault_;
  bool forgotten_ = false;
  Record record_;
  LastLaunch last_launch_ = LastLaunch::kNone;
  int silent_replacements_ = 0;
  Instant next_replacement_at_;
  TeardownTracker teardown_;
  std::string launch_fault_;
  bool output_capped_ = false;
  std::optional<PodState> published_;

  // For the event that is being handled.
  Now now_;
  std::vector<PodAction> actions_;
};

}  // namespace picket::platform
