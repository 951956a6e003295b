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
#include "platform/pod/ended_pod.h"
#include "platform/pod/monitor_client.h"
#include "platform/pod/pod_state_machine.h"
#include "platform/pod/pod_worker_context.h"
#include "platform/state/pod_directory.h"

namespace picket::platform {

// The agent's side of one pod, on the event loop. It carries out the actions of the pod's state machine,
// feeds it the results, and passes callers' requests on to the pod's monitor.
//
// Only `on_ended` and `on_removed` destroy a worker while the loop runs, and nothing else is then
// outstanding. So callbacks may hold `this`.
class PodWorker {
 public:
  PodWorker(PodWorkerContext& context, Order order, PodDirectory directory, PodCgroup cgroup, Origin origin);

  void order(const Order& order);
  // Nothing unless the pod is gone for good, and its files are to stay.
  [[nodiscard]] std::optional<EndedPod> as_ended() const;
  void forget() { handle(pod_event::Forgotten()); }
  [[nodiscard]] bool may_have_processes() const { return machine_.may_have_processes(); }

  void read_output(const std::string& container, OutputCursor from, Duration wait,
                   std::function<void(Result<Output>)> done);
  void hold_output(const std::string& container, OutputHold hold);
  void list_output(std::vector<StoredOutput>& outputs) const;
  void trim_output_of(std::size_t container);
  Result<> exec(const ExecOpen& wanted, const ExecFds& fds);
  [[nodiscard]] Result<Fd> connect(PortNumber port) const;
  void write_input(const InputWrite& input, OnExecAnswer done);

 private:
  void handle(PodEvent event);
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
