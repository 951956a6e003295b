#include "sched/state/timetable.h"

#include <utility>

namespace picket::sched {

void Timetable::note(const Change& change) {
  const Object& either = change.after ? *change.after : *change.before;
  const Metadata& metadata = metadata_of(either);
  const Kind kind = kind_of(either);
  if (kind == Kind::kPod || kind == Kind::kNode) return;
  if (kind == Kind::kVolcanoCronJob) {
    dirty_.insert(metadata.uid);
    if (change.after) return;
    set_alarm(metadata.uid, std::nullopt, /*refused=*/false);
    runs_.erase({metadata.name_space, metadata.uid});
    return;
  }
  if (kind == Kind::kVolcanoJob)
    note_job(object_cast<VolcanoJob>(change.before.get()), object_cast<VolcanoJob>(change.after.get()));
  if (kind != Kind::kVolcanoJob || !change.after) dirty_.insert(refused_.begin(), refused_.end());
}

std::optional<Timetable::Owner> Timetable::owner_of(const VolcanoJob* job) {
  if (job == nullptr) return std::nullopt;
  for (const OwnerReference& owner : job->metadata.owners) {
    if (owner.kind == name_of(Kind::kVolcanoCronJob)) return Owner(job->metadata.name_space, owner.uid);
  }
  return std::nullopt;
}

void Timetable::note_job(const VolcanoJob* before, const VolcanoJob* after) {
  const std::optional<Owner> old_owner = owner_of(before);
  if (const auto runs = old_owner ? runs_.find(*old_owner) : runs_.end(); runs != runs_.end()) {
    runs->second.jobs.erase(before->metadata.created_in);
    dirty_.insert(old_owner->second);
  }
  if (const std::optional<Owner> owner = owner_of(after)) {
    Runs& runs = runs_[*owner];
    runs.jobs.insert(after->metadata.created_in);
    if (after->status.state.phase == JobPhase::kCompleted)
      runs.last_succeeded = std::max(runs.last_succeeded, after->status.state.since);
    dirty_.insert(owner->second);
  }
}

std::set<Uid> Timetable::take_due(WallTime now) {
  const bool stepped_back = now < std::exchange(looked_at_, now);
  for (auto each = alarms_.begin(); each != alarms_.end() && (stepped_back || each->first <= now); ++each)
    dirty_.insert(each->second);
  return std::exchange(dirty_, {});
}

void Timetable::set_alarm(const Uid& cron_job, std::optional<WallTime> at, bool refused) {
  if (const auto old = alarm_of_.extract(cron_job)) alarms_.erase({old.mapped(), cron_job});
  refused ? void(refused_.insert(cron_job)) : void(refused_.erase(cron_job));
  if (!at) return;
  alarm_of_.emplace(cron_job, *at);
  alarms_.emplace(*at, cron_job);
}

std::optional<WallTime> Timetable::wake_at() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

Timetable::Runs Timetable::runs_of(const VolcanoCronJob& cron_job) const {
  const auto found = runs_.find({cron_job.metadata.name_space, cron_job.metadata.uid});
  return found == runs_.end() ? Runs() : found->second;
}

Zone Timetable::zone_of(const VolcanoCronJob& cron_job) const {
  const ZoneName& name = cron_job.spec.zone;
  if (name.empty() || name.text == "UTC" || name.text == "Etc/UTC")
    return [](WallTime) { return Seconds(0); };
  return zones ? zones(name) : Zone();
}

}  // namespace picket::sched
