#include "platform/probes/probe_manager.h"

#include <algorithm>
#include <csignal>

#include "platform/linux/host.h"
#include "platform/linux/pidfd.h"

namespace picket::platform {
namespace {

// The kubelet sets no limit: a postStart hook may load a model or migrate a database.
constexpr Duration kPostStartTimeout = std::chrono::hours(24 * 365);

}  // namespace

std::optional<Result<>> Prober::advance(const Probe& probe, Instant run_began, const StartProgram& start) {
  if (!due_at_) due_at_ = run_began + probe.delay;
  if (const Instant now = boot_time(); !runner_.is_under_way() && now >= *due_at_) {
    runner_.begin(probe.action, probe.timeout);
    due_at_ = now + probe.period;
  }
  std::optional<Result<>> result = runner_.advance(start);
  if (!result) return std::nullopt;
  const bool passed = result->has_value();
  const int threshold = passed ? probe.successes : probe.failures;
  if (std::exchange(last_passed_, passed) != passed) streak_ = 0;
  if (streak_ < threshold) ++streak_;
  return streak_ == threshold ? result : std::nullopt;
}

void Prober::reset() {
  runner_.cancel();
  due_at_.reset();
  streak_ = 0;
}

Instant Prober::watch(std::vector<pollfd>& watched) const {
  return runner_.is_under_way() ? runner_.watch(watched) : due_at_.value_or(Instant::max());
}

ProbeManager::ProbeManager(const ProbesAndHooks& spec, ContainerRecord& record, Duration grace,
                           int stop_signal)
    : spec_(spec), record_(record), grace_(grace), stop_signal_(stop_signal), run_began_(boot_time()) {}

void ProbeManager::begin_run() {
  run_began_ = boot_time();
  record_.health = spec_.post_start ? Health::kInPostStart : after_post_start();
  record_.probe_failure.clear();
  record_.stop_signal_sent = false;
}

void ProbeManager::advance(const StartProgram& start, std::optional<Instant> pod_kill_at) {
  if (pod_kill_at) {
    cancel_probes();
  } else {
    if (record_.health == Health::kInPostStart) await_post_start(start);
    if (record_.health == Health::kStarting) await_startup(start);
    if (has_started_up(record_.health)) advance_probes(start);
  }
  if (record_.health != Health::kStopping) return;
  if (!kill_at_) kill_at_ = pod_kill_at.value_or(boot_time() + grace_);  // An earlier monitor began this.
  advance_stop(start);
}

void ProbeManager::stop(Instant kill_at) {
  cancel_probes();
  record_.health = Health::kStopping;
  kill_at_ = std::min(kill_at, kill_at_.value_or(kill_at));
}

void ProbeManager::end_run() {
  cancel_probes();
  pre_stop_.cancel();
  kill_at_.reset();
  killed_ = false;
  record_.probe_failure.clear();
}

void ProbeManager::on_reaped(Pid child, int wait_status) {
  for (Prober* prober : {&startup_, &liveness_, &readiness_}) prober->on_reaped(child, wait_status);
  for (ActionRunner* hook : {&post_start_, &pre_stop_}) hook->on_reaped(child, wait_status);
}

Instant ProbeManager::watch(std::vector<pollfd>& watched) const {
  return std::min({startup_.watch(watched), liveness_.watch(watched), readiness_.watch(watched),
                   post_start_.watch(watched), pre_stop_.watch(watched),
                   kill_at_ && !killed_ ? *kill_at_ : Instant::max()});
}

void ProbeManager::await_post_start(const StartProgram& start) {
  if (!post_start_.is_under_way()) post_start_.begin(spec_.post_start.value(), kPostStartTimeout);
  const std::optional<Result<>> outcome = post_start_.advance(start);
  if (!outcome) return;
  if (!*outcome) return stop_for_failure("postStart hook", outcome->error(), std::nullopt);
  record_.health = after_post_start();
}

void ProbeManager::await_startup(const StartProgram& start) {
  const Probe& probe = spec_.startup.value();
  const std::optional<Result<>> verdict = startup_.advance(probe, run_began_, start);
  if (!verdict) return;
  if (!*verdict) return stop_for_failure("startup probe", verdict->error(), probe.grace);
  startup_.reset();
  record_.health = once_started();
}

void ProbeManager::advance_probes(const StartProgram& start) {
  if (spec_.liveness) {
    const std::optional<Result<>> verdict = liveness_.advance(*spec_.liveness, run_began_, start);
    if (verdict && !*verdict)
      return stop_for_failure("liveness probe", verdict->error(), spec_.liveness->grace);
  }
  if (!spec_.readiness) return;
  const std::optional<Result<>> verdict = readiness_.advance(*spec_.readiness, run_began_, start);
  if (!verdict) return;
  record_.health = *verdict ? Health::kReady : Health::kUnready;
  // The first failure stands, since each new wording would cost the cluster a commit.
  if (*verdict) {
    record_.probe_failure.clear();
  } else if (record_.probe_failure.empty()) {
    record_.probe_failure = "its readiness probe failed: " + verdict->error().message;
  }
}

void ProbeManager::advance_stop(const StartProgram& start) {
  const Duration left = kill_at_.value() - boot_time();
  if (!record_.stop_signal_sent && spec_.pre_stop && left > Duration::zero()) {
    if (!pre_stop_.is_under_way()) pre_stop_.begin(*spec_.pre_stop, left);
    const std::optional<Result<>> outcome = pre_stop_.advance(start);
    if (!outcome) return;
    if (!*outcome) add_failure("its preStop hook failed: " + outcome->error().message);
  } else if (pre_stop_.is_under_way()) {
    pre_stop_.cancel();
    add_failure("its preStop hook outlasted the grace period");
  }
  if (!std::exchange(record_.stop_signal_sent, true)) send_signal(record_.process(), stop_signal_);
  if (left <= Duration::zero() && !std::exchange(killed_, true)) send_signal(record_.process(), SIGKILL);
}

void ProbeManager::stop_for_failure(std::string_view culprit, const Error& fault,
                                    std::optional<Duration> grace) {
  record_.probe_failure = fmt::format("its {} failed: {}", culprit, fault.message);
  stop(boot_time() + grace.value_or(grace_));
}

void ProbeManager::add_failure(std::string_view probe_failure) {
  record_.probe_failure += fmt::format("{}{}", record_.probe_failure.empty() ? "" : "; ", probe_failure);
}

void ProbeManager::cancel_probes() {
  for (Prober* prober : {&startup_, &liveness_, &readiness_}) prober->reset();
  post_start_.cancel();
}

}  // namespace picket::platform
