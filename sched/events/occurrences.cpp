#include "sched/events/occurrences.h"

#include <algorithm>

#include "sched/kinds/cron_job/schedule.h"
#include "sched/model/pod/exit_reasons.h"

namespace picket::sched {
namespace {

using Occurrences = std::vector<Occurrence>;

void report_restarts(const std::vector<ContainerStatus>& before, const std::vector<ContainerStatus>& after,
                     Occurrences& found) {
  for (const ContainerStatus& each : after) {
    const auto old = std::ranges::find(before, each.name, &ContainerStatus::name);
    if (each.restarts <= (old == before.end() ? 0 : old->restarts)) continue;
    const std::optional<ContainerTerminated>& end = each.last_state.terminated;
    found.push_back({Severity::kWarning, "Restarted",
                     fmt::format("container {} was restarted{}", each.name,
                                 end ? " after " + ending_of(*end) : std::string()),
                     Origin::kNode});
  }
}

void report(const Pod& before, const Pod& after, Occurrences& found) {
  const PodStatus& was = before.status;
  const PodStatus& is = after.status;
  if (!is_unplaced(after) && (is_unplaced(before) || is.attempt != was.attempt))
    found.push_back({Severity::kRoutine, "Scheduled", "placed on " + after.spec.node.text});
  if (has_started(after) && !has_started(before))
    found.push_back({Severity::kRoutine, "Started", "started on " + after.spec.node.text, Origin::kNode});
  report_restarts(was.init_containers, is.init_containers, found);
  report_restarts(was.containers, is.containers, found);
  if (disruption_of(after) != nullptr && disruption_of(before) == nullptr) {
    found.push_back({Severity::kWarning, "Evicted", disruption_of(after)->message});
  } else if (is_deleted(after) && !is_deleted(before) && !has_outcome(after)) {
    found.push_back({Severity::kRoutine, "Killing", "deleted, and being stopped"});
  }
  // One that was told to stop has not failed.
  if (is.phase == PodPhase::kFailed && was.phase != PodPhase::kFailed && !is_deleted(before))
    found.push_back({Severity::kWarning, "Failed", cause_of_failure(is), Origin::kNode});
  if (is.output_capped && !was.output_capped) {
    found.push_back({Severity::kWarning, "OutputDropped",
                     fmt::format("output was dropped: namespace {} is over its part of --output-cap on {}",
                                 after.metadata.name_space, after.spec.node),
                     Origin::kNode});
  }
  if (is.teardown && (!was.teardown || was.teardown->cause != is.teardown->cause)) {
    found.push_back({Severity::kWarning, "ReleasingFailed",
                     fmt::format("stuck on {} ({}): {}", after.spec.node, name_of(is.teardown->cause),
                                 is.teardown->remedy)});
  }
}

void report(const VolcanoJob& before, const VolcanoJob& after, Occurrences& found) {
  const JobState& state = after.status.state;
  if (after.status.pruned) {
    found.push_back({Severity::kWarning, "FinishedJobDeleted",
                     "deleted with its logs, as the earliest to finish beyond --keep-finished-jobs in its "
                     "namespace; ttlSecondsAfterFinished keeps a job for a stated time"});
  }
  if (state.phase == before.status.state.phase) return;
  const std::string_view phase = name_of(state.phase);
  const bool trouble = state.phase == JobPhase::kFailed || state.phase == JobPhase::kRestarting;
  found.push_back({trouble ? Severity::kWarning : Severity::kRoutine, std::string(phase),
                   state.message.empty() ? fmt::format("the job is {}", phase) : state.message});
}

void report(const VolcanoCronJob& before, const VolcanoCronJob& after, Occurrences& found) {
  const CronJobStatus& was = before.status;
  const CronJobStatus& is = after.status;
  if (is.last_missed && is.last_missed != was.last_missed) {
    found.push_back(
        {Severity::kWarning, "MissSchedule",
         fmt::format("the run for {} was past its starting deadline", time_text(*is.last_missed, {}))});
  }
  if (!is.reason.empty() && is.message != was.message)
    found.push_back({Severity::kWarning, is.reason, is.message});
  if (is.last_scheduled && is.last_scheduled != was.last_scheduled) {
    const std::string job = is.active.empty() ? "a job" : "job " + is.active.back().name.text;
    found.push_back({Severity::kRoutine, "SuccessfulCreate",
                     fmt::format("created {} for {}", job, time_text(*is.last_scheduled, {}))});
  }
}

void report(const Node& before, const Node& after, Occurrences& found) {
  if (before.metadata.uid.empty()) {
    found.push_back({Severity::kRoutine, "RegisteredNode", "joined the mesh"});
  } else if (is_ready(before) != is_ready(after) || is_silent(before) != is_silent(after)) {
    const bool ready = is_ready(after);
    found.push_back({ready ? Severity::kResolved : Severity::kWarning, ready ? "NodeReady" : "NodeNotReady",
                     after.status.conditions.at(0).message});
  }
  const bool cordoned = after.spec.unschedulable.value_or(false);
  if (cordoned == before.spec.unschedulable.value_or(false)) return;
  found.push_back({Severity::kRoutine, cordoned ? "NodeNotSchedulable" : "NodeSchedulable",
                   cordoned ? "cordoned" : "uncordoned"});
}

template <class T>
void report_change(const Change& change, Occurrences& found) {
  static const T nothing{};
  const T* before = std::get_if<T>(change.before.get());
  // A job that is not to be kept fails and goes in one step.
  if (const T* after = std::get_if<T>(change.after ? change.after.get() : change.last.get()))
    report(before != nullptr ? *before : nothing, *after, found);
}

}  // namespace

std::vector<Occurrence> occurrences_in(const Change& change) {
  Occurrences found;
  const StartBackoff* old = change.before ? start_backoff_in(*change.before) : nullptr;
  const StartBackoff* start_backoff = change.after ? start_backoff_in(*change.after) : nullptr;
  if (start_backoff != nullptr && start_backoff->count > (old != nullptr ? old->count : 0))
    found.push_back({Severity::kWarning, start_backoff->for_image ? "ErrImagePull" : "FailedStart",
                     start_backoff->message});

  report_change<Pod>(change, found);
  report_change<VolcanoJob>(change, found);
  report_change<VolcanoCronJob>(change, found);
  report_change<Node>(change, found);
  if (!change.after && holds<Node>(*change.before))
    found.push_back({Severity::kRoutine, "RemovingNode", "removed from the mesh"});

  const Pod* before = object_cast<Pod>(change.before.get());
  const Pod* after = object_cast<Pod>(change.after.get());
  if (before != nullptr && before->status.teardown && (after == nullptr || !after->status.teardown))
    found.push_back({Severity::kResolved, "Released", "no longer holds room on " + before->spec.node.text});
  return found;
}

}  // namespace picket::sched
