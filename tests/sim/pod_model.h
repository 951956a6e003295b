#pragma once

#include <functional>
#include <optional>

#include "agent/cluster/event_loop.h"
#include "platform/pod/pod_events.h"
#include "tests/sim/scene.h"

namespace picket::sim {

// What one pod has outside its agent, in place of Linux: a saved record, a monitor and a process.
// A pod has one container, whose command is: work MILLISECONDS FIRST_EXIT_CODE clean|sticky|broken.
class PodModel {
 public:
  // The agent's end of the monitor's socket.
  using Socket = std::function<void(platform::PodEvent)>;

  // `name` is for the trace. While `healed` is set, no process sticks and no monitor is killed.
  PodModel(Scene& scene, platform::PodSpec spec, std::string name, const bool& healed, Work on_process_start);

  [[nodiscard]] const platform::PodSpec& spec() const { return spec_; }
  [[nodiscard]] bool has_monitor() const { return has_monitor_; }
  [[nodiscard]] bool has_process() const { return process_ != Process::kNone; }
  [[nodiscard]] bool is_running() const { return process_ == Process::kRunning; }

  // A monitor goes on from `record`, and inherits the process if there is one.
  void start_monitor();
  void connect(Socket agent);
  void disconnect();
  void start();
  void stop(Instant kill_at);
  platform::TeardownCheck check(const platform::TeardownRequest& request);

  void lose_power();
  void heal();

  platform::Record record;  // The monitor saves each change at once, so this is also its own copy.

 private:
  enum class Process : std::uint8_t { kNone, kRunning, kStopping, kStuck };

  platform::ContainerRecord& container() { return record.containers.front(); }
  [[nodiscard]] const std::string& word(std::size_t i) const { return spec_.containers.front().argv.at(i); }
  void start_process();
  void exit_by_itself();
  void exit_on_signal();
  void end_process(const platform::Exit& exit);
  void reap();
  void release_stuck_process();
  void kill_monitor();
  void finish();
  void send(platform::PodEvent event);
  void report() { send(platform::pod_event::MonitorReported{record}); }
  void after(Duration delay, void (PodModel::*step)());

  Scene& scene_;
  const platform::PodSpec spec_;
  const std::string name_;
  const bool& healed_;
  const Work on_process_start_;
  bool has_monitor_ = false;
  Socket agent_;
  Process process_ = Process::kNone;
  std::optional<platform::Exit> unreaped_;
  agent::Lifetime next_step_;
  agent::Lifetime this_run_;
};

}  // namespace picket::sim
