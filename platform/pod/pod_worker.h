#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/exec/exec_fds.h"
#include "platform/images/pod_images.h"
#include "platform/linux/event_loop.h"
#include "platform/linux/thread_pool.h"
#include "platform/logs/output_cap.h"
#include "platform/logs/output_reader.h"
#include "platform/monitor/protocol.h"
#include "platform/monitor/spawner.h"
#include "platform/pod/launch_monitor.h"
#include "platform/spec/exec_call.h"
#include "platform/state/pod_directory.h"
#include "platform/teardown/stuck_detector.h"

namespace picket::platform {

// What the keepers of one node share.
struct PodWorkerContext {
  EventLoop& loop;
  ThreadPool& files;
  ThreadPool& scans;     // Apart, so that a /proc that hangs delays no start and no clean exit.
  ThreadPool& reclaims;  // Apart too: a stuck task can hold one up for ever.
  std::shared_ptr<Spawner> spawner;
  BootId boot;
  Duration stuck_after;
  std::function<void(PodState)> on_change;
  std::function<void(const PodId&)> on_removed;
  std::function<void(Bytes)> on_output_written;
  PodImages* images = nullptr;
  Instant last_pod_gone_at;
};

// What is cheap to read of a stuck pod, and changes when it is let go.
struct StuckFingerprint {
  std::optional<std::int64_t> tasks;
  std::vector<std::pair<char, std::int64_t>> processes;  // The state and the threads of each.

  bool operator==(const StuckFingerprint&) const = default;
};

enum class Origin : std::uint8_t {
  kNew,  // It has no monitor or files to look for.
  kEarlierAgent,
};

// The agent's side of one pod, on the loop. A new pod, an adopted one and one that outlived its monitor or a
// reboot all take the same way round:
//
//   find --> attached to a monitor --> monitor gone --> no task left --> gone or unprepared
//                     ^                                      |
//                     +--------------- launch <--------------+  if it has yet to run, or to run again
//
// A monitor that is killed while its containers run gets an heir, and the pod stays attached.
class PodWorker {
 public:
  PodWorker(PodWorkerContext& context, Order order, PodDirectory directory, PodCgroup cgroup, Origin origin);

  void order(const Order& order);
  void forget();
  void read_output(const std::string& container, OutputCursor from, Duration wait,
                   std::function<void(Result<Output>)> done);
  void hold_output(const std::string& container, OutputHold hold);
  Result<> exec(const ExecOpen& wanted, const ExecFds& ends);
  void write_input(const InputWrite& input, OnExecAnswer done);
  void list_output(std::vector<StoredOutput>& outputs) const;
  void trim_output_of(std::size_t container);
  // Whether it may have processes that would outlive the agent.
  [[nodiscard]] bool alive() const { return !end_ && (order_.goal != Goal::kPrepared || record_.started); }

 private:
  template <class Work, class Done>
  void run(ThreadPool& pool, Work work, Done done);
  void after(Duration delay, void (PodWorker::*step)());

  void await_images(Origin origin);
  void release_images(Stage stage);
  void take_devices(const PodSpec& spec);
  void await_devices();
  void begin(Origin origin);
  void find();
  void go_on_from(Result<std::optional<Record>> saved);
  void launch();
  void launch_replacement();
  void attach(MonitorConnection connection);
  [[nodiscard]] bool has_room_to_tell() const;
  void tell(const Command& command);
  void tell_goal();
  void note_variables(const PodSpec& spec);
  void tell_variables();
  void hear();
  void update_feed();
  void recall(Result<std::optional<Record>> saved);
  void on_monitor_gone();

  void shorten_grace(Instant kill_at);
  [[nodiscard]] Duration survey_lag() const;
  void plan_survey();
  void glance();
  void take_survey();
  void on_hung_survey();
  void on_survey(Result<TeardownCheck> result, bool killed);
  void on_empty();
  void finish(Stage stage);
  void remove_files();
  void refresh_volumes();
  void release_volumes();

  [[nodiscard]] const char* loss() const;  // Why its containers have no exit status.
  [[nodiscard]] bool needs_replacement() const;
  [[nodiscard]] bool runs_again() const;
  void report();

  PodWorkerContext& context_;
  Order order_;
  const PodDirectory directory_;
  const PodCgroup cgroup_;  // For a new monitor. An adopted pod's is in its record.
  const std::shared_ptr<OutputReader> output_;
  std::shared_ptr<PodVolumes> volumes_;  // Null if it has none, or none any more.
  Record record_;
  Fd link_;
  std::vector<Fd> pipes_;
  EventLoop::Timer timer_;
  bool busy_ = false;  // A worker has a job of this pod's. There is never a second.
  bool launched_ = false;
  bool has_pins_ = false;
  bool awaits_devices_ = false;
  bool heard_ = false;  // From the latest monitor.
  bool monitor_gone_ = false;
  int silent_replacements_ = 0;
  Instant next_replacement_at_;
  bool output_awaited_ = false;
  bool output_capped_ = false;
  bool forgotten_ = false;
  bool variables_unsent_ = false;

  std::optional<Instant> kill_at_;
  bool leftovers_warned_ = false;
  std::vector<Process> last_seen_;
  std::vector<Process> descendants_;  // Those of them that are the pod's by birth.
  StuckDetector progress_;
  // When a worker took up the survey, in ms since boot.
  std::shared_ptr<std::atomic<Duration::rep>> survey_began_;
  std::optional<Diagnosis> stuck_;
  StuckFingerprint outline_;
  Instant next_survey_at_;  // Of a stuck pod whose outline stays the same.

  std::string fault_;
  std::optional<Stage> end_;
  std::optional<PodState> reported_;
};

// A keeper is destroyed only by its own last job, or after the loop has stopped, so callbacks may hold it.
template <class Work, class Done>
void PodWorker::run(ThreadPool& pool, Work work, Done done) {
  busy_ = true;
  context_.loop.cancel(timer_);
  pool.run(std::move(work), [this, done](auto&& result) {
    busy_ = false;
    context_.loop.cancel(timer_);
    done(std::forward<decltype(result)>(result));
  });
}

}  // namespace picket::platform
