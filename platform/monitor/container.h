#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/exec/exec_fds.h"
#include "platform/exec/standard_input.h"
#include "platform/logs/output_rotation.h"
#include "platform/logs/termination_message.h"
#include "platform/monitor/memory_watch.h"
#include "platform/monitor/protocol.h"
#include "platform/probes/probe_manager.h"
#include "platform/state/pod_directory.h"
#include "platform/teardown/leftover_killer.h"
#include "platform/teardown/process_listing.h"

namespace picket::platform {

// A replacement monitor gets no SIGCHLD for the processes that it inherited.
constexpr Duration kInheritedPollInterval{100};

// What a monitor shares with its containers.
struct MonitoredPod {
  Launch launch;
  const Fd tenant_namespace;  // A user namespace, for a tenant's pod on a kernel that has them.
  const PodDirectory directory{launch.directory, launch.scratch_directory};
  Record record;
  std::vector<Process> inherited;  // Started by an earlier monitor, so not children of this one.
  bool changed = false;            // The record is yet to be saved and reported.
  bool has_new_output = false;
  Bytes written;  // Output that the agent has yet to count against the cap for the node.
  std::optional<Instant>
      shutdown_deadline;  // The end of the grace period, once the machine is shutting down.

  // When the pod's remaining processes get SIGKILL, if the pod is being stopped.
  [[nodiscard]] std::optional<Instant> deadline() const;
  // Whether the pod is stopped only for the machine's shutdown, so that a later monitor may restart it.
  [[nodiscard]] bool is_to_resume() const;

  // A failure stops nothing: a connected agent is sent each change anyway.
  bool save();
  [[nodiscard]] ProcessSelector selector() const { return {record.cgroup, record.monitor, inherited}; }
};

// One container, through all its runs: its process, output, exit and restarts. container_order.h decides when
// a container first starts and when it stops.
class Container {
 public:
  // Takes over the process that the record names, if any.
  static Result<Container> open(MonitoredPod& pod, std::size_t index);

  [[nodiscard]] ContainerRole role() const { return record_.role; }
  [[nodiscard]] bool awaits_predecessor() const { return record_.waits_for == Waiting::kPredecessor; }
  [[nodiscard]] Pid pid() const { return record_.pid; }
  [[nodiscard]] bool has_process() const { return bool(record_.pid); }
  [[nodiscard]] bool is_before_exec() const { return fault_ || !start_fault_.empty(); }
  [[nodiscard]] bool has_ever_started() const { return record_.started_at.has_value(); }
  [[nodiscard]] bool is_in_post_start() const {
    return has_process() && record_.health == Health::kInPostStart;
  }

  // Adds descriptors to poll, and returns the latest time for the next `serve`.
  Instant watch(std::vector<pollfd>& watched) const;
  // Reads new output, and notices whether the process has called exec or has died.
  void serve();
  void on_reaped(Pid child, int wait_status);
  // Advances standard input, probes, hooks and a stop that is under way.
  void advance();
  // Polls for what the kernel sends no event for.
  void poll_unreported();

  // Starts the container, unless it is running, has ended for good or is backing off.
  void start_if_due();
  // Whether the next container may start. An init container's leftover processes are killed first.
  bool lets_next_start();
  void cancel_restart();
  // Runs the preStop hook, and then sends the stop signal, once.
  void stop();
  // Starts a command for `picket exec`. The caller reaps the child.
  [[nodiscard]] Result<Child> exec(std::vector<std::string> argv, const ExecFds& ends) const;

  // Takes effect at the container's next start.
  void offer_variables(ContainerSpec newer) { newer_spec_ = std::move(newer); }
  void offer_input(const InputCommand& input, Fd reply);

  void hold_output(OutputHold hold);
  void drain_output();
  void trim_output_of() { output_.drop_oldest_file(); }

 private:
  Container(MonitoredPod& pod, std::size_t index, Pipe out, Pipe err);

  [[nodiscard]] const ContainerSpec& spec() const { return pod_.launch.containers[index_]; }
  [[nodiscard]] bool is_inherited() const;
  void inherit();
  void fail_for_input(const char* cause);
  [[nodiscard]] std::optional<Instant> held_until() const;
  void capture(int reads);
  void capture_from(const Fd& source, Stream stream, int reads);
  [[nodiscard]] std::pair<ProcessSelector, std::optional<Pid>> own_processes() const;
  [[nodiscard]] std::vector<Task> list_processes() const;
  void kill_processes() const;
  bool clear_leftovers(std::string_view delayed);
  [[nodiscard]] Result<Child> fork_as(const ContainerSpec& spec, const Fd& out, const Fd& err,
                                      const Fd* in = nullptr, Pid pause = {}) const;
  void start();
  Result<Child> start_run();
  void take_process(Pid pid);
  bool follow_runtime();
  void check_exec();
  void check_death();
  Exit exit_of(int wait_status);
  [[nodiscard]] std::string termination_message(const Exit& exit) const;
  void end(Exit exit);

  MonitoredPod& pod_;
  std::size_t index_;
  ContainerRecord& record_;
  OutputWriter output_;
  Pipe out_;  // The pipes outlast restarts, and the monitor holds both ends, so they never close.
  Pipe err_;

  Fd pidfd_;
  Fd fault_;       // Open between fork and exec.
  Child runtime_;  // The process that calls the OCI runtime, until the container's program has started.
  std::string start_fault_;
  PodCgroup cgroup_;
  bool in_pod_cgroup_ = false;  // An earlier release started this run with no cgroup of its own.
  MemoryWatch memory_;
  ContainerInput input_;
  Terminal terminal_;  // The monitor holds the slave too, so that the master never reads as hung up.
  OutputTail tail_;
  std::optional<ContainerSpec> newer_spec_;
  Pid session_;  // The session id of the last run.
  Instant started_;
  ProbeManager probes_;

  // The end of the restart backoff, or the next attempt to kill leftover processes.
  std::optional<Instant> due_at_;
  LeftoverKiller leftovers_;
};

}  // namespace picket::platform
