#pragma once

#include <map>
#include <set>

#include "sched/kinds/cron_job/schedule.h"
#include "sched/model/step.h"

namespace picket::sched {

// Which CronJobs need a look, now or at some time of day, and which Jobs each of them owns.
class Timetable {
 public:
  struct Runs {
    std::set<Serial> jobs;  // The oldest first.
    // Noted as it happens, since a job may be deleted in the step that completes it.
    std::optional<WallTime> last_succeeded;
  };

  void note(const Change& change);
  std::set<Uid> take_due(WallTime now);
  // With `refused`, it is also due after any change that might let its job be admitted.
  void set_alarm(const Uid& cron_job, std::optional<WallTime> at, bool refused);

  [[nodiscard]] std::optional<WallTime> wake_at() const;
  [[nodiscard]] Runs runs_of(const VolcanoCronJob& cron_job) const;
  // Empty if the zone is unknown.
  [[nodiscard]] Zone zone_of(const VolcanoCronJob& cron_job) const;

  Zones zones;

 private:
  // An owner in another namespace is no owner.
  using Owner = std::pair<NamespaceName, Uid>;

  static std::optional<Owner> owner_of(const VolcanoJob* job);
  void note_job(const VolcanoJob* before, const VolcanoJob* after);

  std::map<Owner, Runs> runs_;
  WallTime looked_at_;
  std::set<Uid> dirty_;
  std::set<Uid> refused_;
  std::set<std::pair<WallTime, Uid>> alarms_;
  std::map<Uid, WallTime> alarm_of_;
};

}  // namespace picket::sched
