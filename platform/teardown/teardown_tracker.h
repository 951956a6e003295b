#pragma once

#include <optional>
#include <vector>

#include "platform/state/record.h"
#include "platform/teardown/stuck_detector.h"
#include "platform/teardown/teardown_check.h"

namespace picket::platform {

// Follows one pod from the start of its grace period until no task is left: when to check it next, with which
// signal, and whether it is stuck. It does no I/O and reads no clock.
//
// `has_monitor` says whether the pod's monitor is connected. A monitor sends the signals itself, so the agent
// then checks later and less deeply.
class TeardownTracker {
 public:
  explicit TeardownTracker(Duration stuck_after) : stuck_after_(stuck_after) {}

  // Sets the moment of SIGKILL, unless an earlier one is set.
  void shorten_grace(Instant kill_at);
  // Adds a process that is the pod's, with its descendants, whichever cgroup it is in.
  void add_process(Process process);

  [[nodiscard]] std::optional<Instant> kill_at() const { return kill_at_; }
  [[nodiscard]] const std::optional<Diagnosis>& stuck() const { return stuck_; }
  [[nodiscard]] const std::vector<Process>& last_seen() const { return last_seen_; }
  // Whether a pod that was killed at `killed_at` would be stuck by now, as far as the checks have shown.
  [[nodiscard]] bool may_be_stuck(Instant killed_at, Instant now) const;

  // The rest need a kill_at().
  [[nodiscard]] Instant next_check_at(bool has_monitor, Instant now) const;
  // A full check may read all of /proc and a pod may be stuck for weeks, so a stuck pod's fingerprint is read
  // first. Returns whether a full check is due.
  bool note_fingerprint(const StuckFingerprint& fingerprint, Instant now);
  TeardownRequest begin_check(const Record& record, bool has_monitor, Instant now);
  // For a check that has not returned: when to ask again. Nothing means that the pod is now stuck.
  std::optional<Instant> note_slow_check(Instant check_began_at, Instant last_pod_gone_at, Instant now);
  // `inherited` means that an earlier agent may have killed the pod, and this one has yet to report on it.
  void note_result(Result<TeardownCheck> result, bool has_monitor, bool inherited, Instant now);

 private:
  [[nodiscard]] Duration lag(bool has_monitor) const;

  Duration stuck_after_;
  std::optional<Instant> kill_at_;
  int last_signal_ = 0;
  bool checked_without_monitor_ = false;  // The first such check sends the only SIGTERM.
  std::vector<Process> last_seen_;
  std::vector<Process> descendants_;  // Those of `last_seen_` that the pod forked.
  StuckDetector detector_;
  std::optional<Diagnosis> stuck_;
  StuckFingerprint fingerprint_;
  Instant next_full_check_at_;  // Of a stuck pod whose fingerprint stays the same.
};

// A check that takes this long may be blocked in the kernel.
constexpr Duration kSlowCheck{2'000};

}  // namespace picket::platform
