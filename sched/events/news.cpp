#include "sched/events/news.h"

#include <algorithm>

#include "sched/cron/schedule.h"
#include "sched/endings.h"

namespace picket::sched {
namespace {

using Bulletin = std::vector<News>;

void tell_restarts(const std::vector<ContainerStatus>& before, const std::vector<ContainerStatus>& after,
                   Bulletin& news) {
  for (const ContainerStatus& each : after) {
    const auto old = std::ranges::find(before, each.name, &ContainerStatus::name);
    if (each.restarts <= (old == before.end() ? 0 : old->restarts)) continue;
    const std::optional<ContainerTerminated>& end = each.last_state.terminated;
    news.push_back({Gravity::kTrouble, "Restarted",
                    fmt::format("container {} was restarted{}", each.name,
                                end ? " after " + ending_of(*end) : std::string()),
                    Origin::kNode});
  }
}

void tell(const Pod& before, const Pod& after, Bulletin& news) {
  const PodStatus& was = before.status;
  const PodStatus& is = after.status;
  if (!is_unplaced(after) && (is_unplaced(before) || is.attempt != was.attempt))
    news.push_back({Gravity::kRoutine, "Scheduled", "placed on " + after.spec.node.text});
  if (has_started(after) && !has_started(before))
    news.push_back({Gravity::kRoutine, "Started", "started on " + after.spec.node.text, Origin::kNode});
  tell_restarts(was.init_containers, is.init_containers, news);
  tell_restarts(was.containers, is.containers, news);
  if (disruption_of(after) != nullptr && disruption_of(before) == nullptr) {
    news.push_back({Gravity::kTrouble, "Evicted", disruption_of(after)->message});
  } else if (is_deleted(after) && !is_deleted(before) && !has_outcome(after)) {
    news.push_back({Gravity::kRoutine, "Killing", "deleted, and being stopped"});
  }
  // One that was told to stop has not failed.
  if (is.phase == PodPhase::kFailed && was.phase != PodPhase::kFailed && !is_deleted(before))
    news.push_back({Gravity::kTrouble, "Failed", cause_of_failure(is), Origin::kNode});
  if (is.output_capped && !was.output_capped) {
    news.push_back({Gravity::kTrouble, "OutputDropped",
                    fmt::format("output was dropped: namespace {} is over its part of --output-cap on {}",
                                after.metadata.name_space, after.spec.node),
                    Origin::kNode});
  }
  if (is.teardown && (!was.teardown || was.teardown->cause != is.teardown->cause)) {
    news.push_back({Gravity::kTrouble, "ReleasingFailed",
                    fmt::format("stuck on {} ({}): {}", after.spec.node, name_of(is.teardown->cause),
                                is.teardown->remedy)});
  }
}

void tell(const Job& before, const Job& after, Bulletin& news) {
  const JobState& state = after.status.state;
  if (after.status.pruned) {
    news.push_back({Gravity::kTrouble, "FinishedJobDeleted",
                    "deleted with its logs, as the earliest to finish beyond --keep-finished-jobs in its "
                    "namespace; ttlSecondsAfterFinished keeps a job for a stated time"});
  }
  if (state.phase == before.status.state.phase) return;
  const std::string_view phase = name_of(state.phase);
  const bool trouble = state.phase == JobPhase::kFailed || state.phase == JobPhase::kRestarting;
  news.push_back({trouble ? Gravity::kTrouble : Gravity::kRoutine, std::string(phase),
                  state.message.empty() ? fmt::format("the job is {}", phase) : state.message});
}

void tell(const CronJob& before, const CronJob& after, Bulletin& news) {
  const CronJobStatus& was = before.status;
  const CronJobStatus& is = after.status;
  if (is.last_missed && is.last_missed != was.last_missed) {
    news.push_back(
        {Gravity::kTrouble, "MissSchedule",
         fmt::format("the run for {} was past its starting deadline", time_text(*is.last_missed, {}))});
  }
  if (!is.reason.empty() && is.message != was.message)
    news.push_back({Gravity::kTrouble, is.reason, is.message});
  if (is.last_scheduled && is.last_scheduled != was.last_scheduled) {
    const std::string job = is.active.empty() ? "a job" : "job " + is.active.back().name.text;
    news.push_back({Gravity::kRoutine, "SuccessfulCreate",
                    fmt::format("created {} for {}", job, time_text(*is.last_scheduled, {}))});
  }
}

void tell(const Node& before, const Node& after, Bulletin& news) {
  if (before.metadata.uid.empty()) {
    news.push_back({Gravity::kRoutine, "RegisteredNode", "joined the mesh"});
  } else if (is_ready(before) != is_ready(after) || is_silent(before) != is_silent(after)) {
    const bool ready = is_ready(after);
    news.push_back({ready ? Gravity::kRelief : Gravity::kTrouble, ready ? "NodeReady" : "NodeNotReady",
                    after.status.conditions.at(0).message});
  }
  const bool cordoned = after.spec.unschedulable.value_or(false);
  if (cordoned == before.spec.unschedulable.value_or(false)) return;
  news.push_back({Gravity::kRoutine, cordoned ? "NodeNotSchedulable" : "NodeSchedulable",
                  cordoned ? "cordoned" : "uncordoned"});
}

template <class T>
void tell_of(const Change& change, Bulletin& news) {
  static const T nothing{};
  const T* before = std::get_if<T>(change.before.get());
  // A job that is not to be kept fails and goes in one step.
  if (const T* after = std::get_if<T>(change.after ? change.after.get() : change.last.get()))
    tell(before != nullptr ? *before : nothing, *after, news);
}

}  // namespace

std::vector<News> news_in(const Change& change) {
  Bulletin news;
  const StartBackoff* old = change.before ? start_backoff_in(*change.before) : nullptr;
  const StartBackoff* start_backoff = change.after ? start_backoff_in(*change.after) : nullptr;
  if (start_backoff != nullptr && start_backoff->count > (old != nullptr ? old->count : 0))
    news.push_back({Gravity::kTrouble, start_backoff->for_image ? "ErrImagePull" : "FailedStart",
                    start_backoff->message});

  tell_of<Pod>(change, news);
  tell_of<Job>(change, news);
  tell_of<CronJob>(change, news);
  tell_of<Node>(change, news);
  if (!change.after && std::holds_alternative<Node>(*change.before))
    news.push_back({Gravity::kRoutine, "RemovingNode", "removed from the mesh"});

  const Pod* before = std::get_if<Pod>(change.before.get());
  const Pod* after = std::get_if<Pod>(change.after.get());
  if (before != nullptr && before->status.teardown && (after == nullptr || !after->status.teardown))
    news.push_back({Gravity::kRelief, "Released", "no longer holds room on " + before->spec.node.text});
  return news;
}

}  // namespace picket::sched
