#include "sched/state/finished_jobs.h"

#include "sched/state/resource_accounts.h"

namespace picket::sched {
namespace {

std::optional<JobSummary> summary_if_finished(const Object* object) {
  const std::optional<JobSummary> summary = object != nullptr ? job_summary_of(*object) : std::nullopt;
  return summary && summary->is_finished() ? summary : std::nullopt;
}

}  // namespace

void FinishedJobs::follow(const Change& change, Timers<Instant>& timers, Instant now) {
  const std::optional<JobSummary> before = summary_if_finished(change.before.get());
  const std::optional<JobSummary> after = summary_if_finished(change.after.get());
  const Metadata& job = metadata_of(change.latest());
  if (before) count(job, *before, -1);
  if (after) count(job, *after, 1);
  const std::optional<Seconds> time_to_live = after ? after->time_to_live : std::nullopt;
  if (time_to_live != (before ? before->time_to_live : std::nullopt))
    set_timer(timers, {TimerPurpose::kTimeToLive, job.created_in}, now, time_to_live);
}

void FinishedJobs::count(const Metadata& job, const JobSummary& summary, std::int32_t count) {
  const NamespaceName& name = job.name_space;
  if (summary.time_to_live) {
    awaiting_expiry_[name] += count;
    if (awaiting_expiry_[name] == 0) awaiting_expiry_.erase(name);
    return;
  }
  std::set<std::pair<Revision, Serial>>& jobs = by_namespace_[name];
  by_count_.erase({std::ssize(jobs), name});
  tally(jobs, {summary.finished_in, job.created_in}, count);
  jobs.empty() ? void(by_namespace_.erase(name)) : void(by_count_.emplace(std::ssize(jobs), name));
}

std::optional<Serial> FinishedJobs::surplus() const {
  if (by_count_.empty() || by_count_.rbegin()->first <= kept_max) return std::nullopt;
  return by_namespace_.at(by_count_.rbegin()->second).begin()->second;
}

std::int32_t FinishedJobs::awaiting_expiry(const NamespaceName& name_space) const {
  const auto found = awaiting_expiry_.find(name_space);
  return found == awaiting_expiry_.end() ? 0 : found->second;
}

}  // namespace picket::sched
