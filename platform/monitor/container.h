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
#include "platform/probes/probe_manager.h"
#include "platform/state/pod_directory.h"
#include "platform/teardown/leftover_killer.h"
#include "platform/teardown/process_listing.h"

namespace picket::platform {

// An heir gets no SIGCHLD for what it inherited.
constexpr Duration kInheritedPollInterval{100};

// What a monitor shares with its containers.
struct MonitoredPod {
  Launch launch;
  const Fd tenant_namespace;  // If it is a tenant's pod, and the kernel has user namespaces.
  const PodDirectory directory{launch.directory, launch.scratch_directory};
  Record record;
  std::vector<Process> inherited;  // An earlier monitor started them, so they are no children of this one.
  bool changed = false;            // The record is yet to be saved and reported.
  bool has_new_output = false;
  Bytes written;  // Output that the agent has yet to count against the cap for the node.
  std::optional<Instant>
      shutdown_deadline;  // The end of the grace period, once the machine is shutting down.

  // When whatever is left of it is killed, if it is being stopped.
  [[nodiscard]] std::optional<Instant> deadline() const;
  // Whether only a shutdown is stopping it, so that a later monitor may go on with it.
  [[nodiscard]] bool is_to_resume() const;

  // A disk that refuses stops nothing: a connected agent hears of each change anyway.
  bool save();
  [[nodiscard]] ProcessSelector selector() const { return {record.cgroup, record.monitor, inherited}; }
};

// One container, through all its runs: its process, its output, its exit and its restarts. When it may first
// start and when it must stop are for lineup.h to say.
class Container {
 public:
  // Takes over the process that the record names, if any.
  static Result<Container> open(MonitoredPod& pod, std::size_t index);

  [[nodiscard]] ContainerRole role() const { return record_.role; }
  [[nodiscard]] bool awaits_predecessor() const { return record_.waits_for == Waiting::kTurn; }
  [[nodiscard]] Pid pid() const { return record_.pid; }
  [[nodiscard]] bool has_process() const { return bool(record_.pid); }
  [[nodiscard]] bool is_before_exec() const { return fault_ || !start_fault_.empty(); }
  [[nodiscard]] bool has_ever_started() const { return record_.started_at.has_value(); }
  [[nodiscard]] bool is_in_post_start() const {
    return has_process() && record_.health == Health::kInPostStart;
  }

  // Adds its descriptors, and returns when it must be served even if they stay quiet.
  Instant watch(std::vector<pollfd>& watched) const;
  // Takes in its output, its exec and its death, as far as they have happened.
  void serve();
  void on_reaped(Pid child, int wait_status);
  // Moves its probes, its hooks and its stop along.
  void advance();
  // Looks for what the kernel sends no word of.
  void poll_unreported();

  // Starts it, unless it runs, has ended for good or has to wait.
  void start_if_due();
  // Whether the container after it may start. An init container first gets rid of what it left behind.
  bool lets_next_start();
  void cancel_restart();
  // Runs its preStop hook, and then asks its process to end, once.
  void stop();
  // Starts a caller's command beside its process. The caller reaps it.
  [[nodiscard]] Result<Child> exec(std::vector<std::string> argv, const ExecFds& ends) const;

  // For its next run.
  void offer_variables(ContainerSpec newer) { newer_spec_ = std::move(newer); }
  void offer_input(const Command::Input& input, Fd reply);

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
  [[nodiscard]] std::pair<ProcessSelector, std::optional<Pid>> own_part() const;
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
  Child runtime_;  // Of a container that has an image, until its program has started.
  std::string start_fault_;
  PodCgroup cgroup_;
  bool in_pod_cgroup_ = false;  // Its run was started with no cgroup of its own, by an earlier release.
  MemoryWatch memory_;
  ContainerInput input_;
  Terminal terminal_;  // The monitor holds the slave too, so that the master never reads as hung up.
  OutputTail tail_;
  std::optional<ContainerSpec> newer_spec_;
  Pid session_;  // Of its last run.
  Instant started_;
  ProbeManager probes_;

  std::optional<Instant> due_at_;  // The end of its backoff, or the next round against its leftovers.
  LeftoverKiller leftovers_;
};

}  // namespace picket::platform
