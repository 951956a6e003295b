#pragma once

#include <csignal>
#include <optional>
#include <string_view>
#include <vector>

#include "platform/probes/action_runner.h"
#include "platform/state/record.h"

namespace picket::platform {

// Repeats one startup, liveness or readiness probe, and counts its results.
class Prober {
 public:
  // Returns a result once it has repeated successThreshold or failureThreshold times.
  std::optional<Result<>> advance(const Probe& probe, Instant run_began, const StartProgram& start);
  void reset();
  void on_reaped(Pid child, int wait_status) { runner_.on_reaped(child, wait_status); }
  Instant watch(std::vector<pollfd>& watched) const;

 private:
  ActionRunner runner_{ActionRunner::Output::kQuotedOnFailure};
  std::optional<Instant> due_at_;
  bool last_passed_ = false;
  int streak_ = 0;
};

// Takes a running container through its postStart hook, its startup, liveness and readiness probes, its
// preStop hook and its stop signals. What a replacement monitor needs is in the record: `health`,
// `probe_failure` and `stop_signal_sent`.
class ProbeManager {
 public:
  ProbeManager(const ProbesAndHooks& spec, ContainerRecord& record, Duration grace,
               int stop_signal = SIGTERM);

  void begin_run();
  // `pod_kill_at` is set once the pod is being stopped, which ends all probes.
  void advance(const StartProgram& start, std::optional<Instant> pod_kill_at);
  // Takes effect in `advance`. A later call can only bring the deadline forward.
  void stop(Instant kill_at);
  void end_run();

  void on_reaped(Pid child, int wait_status);
  // Adds descriptors to poll, and returns the latest time for the next `advance`.
  Instant watch(std::vector<pollfd>& watched) const;

 private:
  void await_post_start(const StartProgram& start);
  void await_startup(const StartProgram& start);
  void advance_probes(const StartProgram& start);
  void advance_stop(const StartProgram& start);
  void stop_for_failure(std::string_view culprit, const Error& fault, std::optional<Duration> grace);
  void add_failure(std::string_view probe_failure);
  void cancel_probes();
  [[nodiscard]] Health once_started() const { return spec_.readiness ? Health::kUnready : Health::kReady; }
  [[nodiscard]] Health after_post_start() const { return spec_.startup ? Health::kStarting : once_started(); }

  const ProbesAndHooks& spec_;
  ContainerRecord& record_;
  Duration grace_;
  int stop_signal_;
  Instant run_began_;
  Prober startup_;
  Prober liveness_;
  Prober readiness_;
  ActionRunner post_start_{ActionRunner::Output::kWithTheContainers};
  ActionRunner pre_stop_{ActionRunner::Output::kWithTheContainers};
  std::optional<Instant> kill_at_;
  bool killed_ = false;
};

}  // namespace picket::platform
