#include "platform/teardown/teardown_tracker.h"

#include <algorithm>
#include <csignal>

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCheckInterval = 50ms;
constexpr Duration kSlowCheckInterval = 400ms;  // For a pod that is stuck, or within its grace period.
constexpr Duration kLongestCheckInterval = 5s;
constexpr Duration kLongestCheckLag = 1s;

}  // namespace

void TeardownTracker::shorten_grace(Instant kill_at) {
  kill_at_ = std::min(kill_at, kill_at_.value_or(kill_at));
}

void TeardownTracker::add_process(Process process) {
  last_seen_.push_back(process);
  descendants_.push_back(process);
}

bool TeardownTracker::may_be_stuck(Instant killed_at, Instant now) const {
  return detector_.stalled_for(now).value_or(now - killed_at) >= stuck_after_;
}

// A monitor ends its own pod and then hangs up. Most take less than this long, and so need no check.
Duration TeardownTracker::lag(bool has_monitor) const {
  return has_monitor ? std::min(stuck_after_ / 2, kLongestCheckLag) : 0ms;
}

Instant TeardownTracker::next_check_at(bool has_monitor, Instant now) const {
  const Instant first_due = kill_at_.value() + lag(has_monitor);
  if (now < first_due) return has_monitor ? first_due : std::min(first_due, now + kSlowCheckInterval);
  if (stuck_) return now + kSlowCheckInterval;
  if (detector_.waits_on_busy_node()) return now + std::max(lag(has_monitor), kCheckInterval);
  // Checks thin out while nothing changes, but one falls on the moment when the pod becomes stuck.
  const Duration stalled = detector_.stalled_for(now).value_or(0ms);
  const Duration delay = std::clamp(stalled, kCheckInterval, kSlowCheckInterval / 2);
  return now + (stalled < stuck_after_ ? std::min(delay, stuck_after_ - stalled) : delay);
}

bool TeardownTracker::note_fingerprint(const StuckFingerprint& fingerprint, Instant now) {
  if (std::exchange(fingerprint_, fingerprint) == fingerprint && now < next_full_check_at_) return false;
  next_full_check_at_ = now + std::min(now - kill_at_.value(), kLongestCheckInterval);
  return true;
}

TeardownRequest TeardownTracker::begin_check(const Record& record, bool has_monitor, Instant now) {
  const bool needs_sigterm = !has_monitor && !std::exchange(checked_without_monitor_, true);
  last_signal_ = needs_sigterm ? SIGTERM : 0;
  if (now >= kill_at_.value()) last_signal_ = SIGKILL;
  const std::optional<Duration> stalled =
      detector_.waits_on_busy_node() ? std::nullopt : detector_.stalled_for(now);
  CheckDepth depth = !has_monitor || stalled >= stuck_after_ / 2 ? CheckDepth::kFull : CheckDepth::kLight;
  if (stuck_ || stalled >= stuck_after_) depth = CheckDepth::kDiagnose;
  return {{record.cgroup, record.monitor, descendants_, last_seen_}, last_signal_, depth};
}

std::optional<Instant> TeardownTracker::note_slow_check(Instant check_began_at, Instant last_pod_gone_at,
                                                        Instant now) {
  // While other pods are ending, the check may only be queuing behind them for a kernel lock.
  const Instant queued_until = std::min(last_pod_gone_at, check_began_at + kBusyNodeWaitLimit);
  const Instant hung_at =
      std::max({check_began_at, kill_at_.value(), queued_until}) + std::max(stuck_after_, kSlowCheck);
  if (now < hung_at) return std::min(hung_at, now + kSlowCheck);
  stuck_ = Diagnosis{.remedy =
                         "The pod cannot be confirmed gone: a read of /proc or of its cgroup has not "
                         "returned. Read the kernel log for hung tasks."};
  return std::nullopt;
}

void TeardownTracker::note_result(Result<TeardownCheck> result, bool has_monitor, bool inherited,
                                  Instant now) {
  if (last_signal_ == SIGKILL) {
    // A busy node may send SIGKILL late, so only an inherited pod's stall counts from its deadline.
    const Instant killed_at =
        inherited ? kill_at_.value() : std::max(now - lag(has_monitor), kill_at_.value());
    detector_.note(result ? result->listing : ProcessListing{}, killed_at, now);
  }
  if (result) {
    descendants_ = result->listing.descendants;
    last_seen_.clear();
    for (const Task& task : result->listing.processes) last_seen_.push_back(task.process);
  }
  const std::optional<Duration> stalled = detector_.stalled_for(now);
  if (!stuck_ && stalled < stuck_after_) return;
  if (!result) {
    stuck_ = Diagnosis{.remedy = "The pod cannot be confirmed gone: " + result.error().message};
  } else if (result->diagnosis) {
    stuck_ = std::move(result->diagnosis);
  } else if (result->listing.empty() && !stuck_ && stalled >= stuck_after_ * 2) {
    stuck_ = Diagnosis{.remedy = "The pod's picket-monitor process does not answer. Resume or end it."};
  }
}

}  // namespace picket::platform
