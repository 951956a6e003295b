#pragma once

#include <deque>
#include <map>
#include <set>

#include "sched/model/object.h"

namespace picket::sched {

// Something that has happened to a Job or to one of its pods.
struct PodEvent {
  enum class What : std::uint8_t {
    kResized,
    kPending,
    kNoLongerPending,
    kRunning,
    kRestarted,
    kSucceeded,
    kFailed,
    kEvicted,
    kInterrupted,  // A pod that may have run is deleted, and leaves no result.
    kGivenUp,      // An evicted pod's node is silent, so its replacement would not wait for its end.
  };

  What what = What::kResized;
  Replica replica;
  ObjectName pod;
  std::int32_t exit_code = 0;  // Of its first container.
  bool excused = false;
  Serial serial;         // Of the pod.
  Condition disruption;  // Blank unless the pod was evicted.
};

struct JobTimer {
  enum class For : std::uint8_t { kBackoff, kExpiry, kPolicy };

  Serial job;
  For purpose = For::kBackoff;
  Trigger trigger;
  std::int32_t index = 0;

  auto operator<=>(const JobTimer&) const = default;
};

// What Jobs have yet to act on. The timers follow from their records. News is never stored, since the step
// that stores its cause also acts on it.
class JobBook {
 public:
  // In each, either may be null.
  void follow(const VolcanoJob* before, const VolcanoJob* after, Instant now);
  void follow(const Pod* before, const Pod* after);

  std::optional<PodEvent> take_news();
  std::optional<JobTimer> take_due(Instant now);
  // The job that finished first, while its namespace keeps too many. None that has a time to live.
  [[nodiscard]] std::optional<Serial> surplus() const;
  // How many finished jobs of the namespace wait for their time to live to pass.
  [[nodiscard]] std::int32_t awaiting_expiry(const NamespaceName& name_space) const;
  [[nodiscard]] std::optional<Instant> wake_at() const;

  std::int32_t finished_kept = kFinishedJobsKept;

 private:
  void count_finished(const VolcanoJob& job, std::int32_t count);
  void follow_for_policies(const Pod* before, const Pod* after);
  void tell(PodEvent::What what, const Pod& pod);
  void set_timer(const JobTimer& timer, std::optional<Duration> delay, Instant now);
  void set_policy_timers(const VolcanoJob* these, const VolcanoJob* unless, std::optional<Instant> start);

  std::deque<PodEvent> news_;
  std::set<Serial> with_policies_;
  // Finished jobs with no time to live, the earliest first; and those lists by length.
  std::map<NamespaceName, std::set<std::pair<Revision, Serial>>> finished_;
  std::set<std::pair<std::ptrdiff_t, NamespaceName>> finished_counts_;
  std::map<NamespaceName, std::int32_t> awaiting_expiry_;
  std::set<std::pair<Instant, JobTimer>> due_;
  std::map<JobTimer, Instant> deadlines_;
};

}  // namespace picket::sched
