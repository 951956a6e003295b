#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/images/pod_images.h"
#include "platform/linux/event_loop.h"
#include "platform/linux/thread_pool.h"
#include "platform/logs/output_cap.h"
#include "platform/logs/output_reader.h"
#include "platform/monitor/spawner.h"
#include "platform/pod/monitor_client.h"
#include "platform/pod/pod_state_machine.h"
#include "platform/state/pod_directory.h"

namespace picket::platform {

// What the pod workers of one node share.
struct PodWorkerContext {
  EventLoop& loop;
  ThreadPool& files;
  ThreadPool& scans;     // Separate, so that a read of /proc that hangs delays no start and no clean exit.
  ThreadPool& reclaims;  // Separate too: a stuck task can block a reclaim for ever.
  std::shared_ptr<Spawner> spawner;
  BootId boot;
  Duration stuck_after;
  std::function<void(PodState)> on_change;
  std::function<void(const PodId&)> on_removed;
  std::function<void(Bytes)> on_output_written;
  PodImages* images = nullptr;
  Instant last_pod_gone_at;
};

// The agent's side of one pod, on the event loop. It carries out the actions of the pod's state machine,
// feeds it the results, and passes callers' requests on to the pod's monitor.
//
// Only `on_removed` destroys a worker while the loop runs, and nothing else is then outstanding. So callbacks
// may hold `this`.
class PodWorker {
 public:
  PodWorker(PodWorkerContext& context, Order order, PodDirectory directory, PodCgroup cgroup, Origin origin);

  void order(const Order& order);
  void forget() { handle(pod_event::Forgotten()); }
  [[nodiscard]] bool may_have_processes() const { return machine_.may_have_processes(); }

  void read_output(const std::string& container, OutputCursor from, Duration wait,
                   std::function<void(Result<Output>)> done);
  void hold_output(const std::string& container, OutputHold hold);
  void list_output(std::vector<StoredOutput>& outputs) const;
  void trim_output_of(std::size_t container);
  Result<> exec(const ExecOpen& wanted, const ExecFds& fds);
  void write_input(const InputWrite& input, OnExecAnswer done);

 private:
  void handle(PodEvent event);
  void drop_start_details();
  void set_timer();

  // These are in pod_worker_actions.cpp.
  void perform(pod_action::ResolveImages action);
  void perform(pod_action::FindMonitor action);
  void perform(pod_action::LaunchMonitor action);
  void perform(pod_action::ReplaceMonitor action);
  void perform(pod_action::RemoveCgroupIfEmpty action);
  void perform(pod_action::CheckTeardown action);
  void perform(pod_action::ReadFingerprint action);
  void perform(pod_action::ReleaseVolumes action);
  void perform(pod_action::SaveRecord action);
  void perform(pod_action::ReleaseImages action);
  void perform(pod_action::CancelPull action);
  void perform(pod_action::SendStart action);
  void perform(pod_action::SendStop action);
  void perform(pod_action::ReclaimMemory action);
  void perform(pod_action::Publish action);
  void perform(pod_action::RemoveFiles action);
  void on_monitor(Result<MonitorConnection> connection);

  void on_report(Report report);
  void update_output_reader(const Record& record);
  void refresh_volumes();
  void update_devices(const PodSpec& newer);
  void update_variables(const PodSpec& newer);
  void send_variables();
  void warn(const Error& error) const;
  [[nodiscard]] std::optional<std::uint32_t> index_of(const std::string& container) const;

  PodWorkerContext& context_;
  PodStateMachine machine_;
  PodSpec spec_;
  const PodDirectory directory_;
  const std::shared_ptr<OutputReader> output_;
  std::shared_ptr<PodVolumes> volumes_;  // Null if the pod has none, or they have been released.
  MonitorClient monitor_;
  EventLoop::Timer timer_;
  bool variables_unsent_;
  // When a thread took up the outstanding teardown check.
  std::shared_ptr<std::atomic<Instant>> check_began_at_;
};

}  // namespace picket::platform
