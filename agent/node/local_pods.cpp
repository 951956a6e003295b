#include "agent/node/local_pods.h"

#include <algorithm>
#include <map>

#include "base/wire.h"
#include "sched/lifecycle/pod_phase.h"
#include "sched/lifecycle/readiness.h"

namespace picket::agent {
namespace {

sched::TaskStatus task_status_of(const sched::Pod& pod, sched::Stage stage) {
  using sched::Stage;
  using sched::TaskStatus;
  if (stage == Stage::kGone || stage == Stage::kPrepareFailed) {
    return pod.status.phase == sched::PodPhase::kSucceeded ? TaskStatus::kSucceeded : TaskStatus::kFailed;
  }
  if (stage == Stage::kStuck) return TaskStatus::kReleasingFailed;
  if (stage == Stage::kReleasing) return TaskStatus::kReleasing;
  return sched::has_started(pod) ? TaskStatus::kRunning : TaskStatus::kBound;
}

WallTime first_start_in(const sched::Report& report, WallTime now) {
  WallTime first = now;
  for (const sched::ContainerStatus& container : report.containers) {
    if (container.state.running) first = std::min(first, container.state.running->started_at.value_or(now));
    if (container.state.terminated)
      first = std::min(first, container.state.terminated->started_at.value_or(now));
  }
  return first;
}

void show_report(sched::Pod& pod, const sched::Report& report, WallTime now) {
  sched::PodStatus& status = pod.status;
  if (!sched::has_started(pod) && sched::shows_a_start(report))
    status.started_at = first_start_in(report, now);
  status.containers = report.containers;
  status.init_containers = report.init_containers;
  status.warnings = report.warnings;
  status.teardown = report.teardown;
  sched::update_phase(pod, report);
  status.task = task_status_of(pod, report.stage);
  sched::update_readiness(pod, now);
}

sched::Pod pod_of(const LocalPod& own, WallTime now) {
  const sched::Assignment& assignment = own.assignment;
  sched::Pod pod{{.name = assignment.name, .name_space = assignment.name_space, .uid = assignment.task.pod},
                 assignment.spec,
                 {.task = sched::TaskStatus::kBound, .attempt = assignment.task.attempt}};
  if (own.report) show_report(pod, *own.report, now);
  return pod;
}

// By name. One that is being stopped may have lost its name to another.
std::map<sched::Ref, sched::Pod> pods_by_name(const std::vector<LocalPod>& own, WallTime now) {
  std::map<sched::Ref, sched::Pod> pods;
  for (const LocalPod& each : own) {
    const sched::Ref ref{sched::Kind::kPod, each.assignment.name_space, each.assignment.name};
    if (each.assignment.goal != sched::Goal::kStop || !pods.contains(ref)) pods[ref] = pod_of(each, now);
  }
  return pods;
}

sched::Overview count_pods(const std::map<sched::Ref, sched::Pod>& pods) {
  sched::Overview overview{.stale = true};
  for (const std::string_view status : names(sched::TaskStatus{})) overview.tasks[std::string(status)] = 0;
  for (const auto& [ref, pod] : pods) {
    ++overview.tasks[std::string(name_of(pod.status.task))];
    if (pod.status.teardown)
      overview.stuck.push_back({ref.name_space, ref.name, pod.spec.node, *pod.status.teardown});
  }
  return overview;
}

}  // namespace

using PackedFields = std::pair<sched::Assignment, std::optional<sched::Report>>;

PackedPod pack_pod(const LocalPod& pod) {
  std::string bytes = wire::encode(PackedFields(pod.assignment, pod.report));
  bytes.shrink_to_fit();
  return std::make_shared<const std::string>(std::move(bytes));
}

LocalPod unpack_pod(const PackedPod& pod) {
  PackedFields fields = wire::decode<PackedFields>(*pod).value();
  return {std::move(fields.first), std::move(fields.second)};
}

std::vector<LocalPod> LocalPods::all() const {
  std::vector<LocalPod> pods = live;
  std::ranges::transform(finished, std::back_inserter(pods), unpack_pod);
  return pods;
}

void overlay_local_reports(std::span<sched::Object> objects, const std::vector<LocalPod>& own, WallTime now) {
  std::map<sched::PlacementId, const sched::Report*> reports;
  for (const LocalPod& each : own) {
    if (each.report) reports[each.assignment.task] = &*each.report;
  }
  for (sched::Object& object : objects) {
    auto* pod = object_cast<sched::Pod>(&object);
    if (pod == nullptr || sched::is_unplaced(*pod) || sched::is_gone(*pod)) continue;
    const auto report = reports.find({pod->metadata.uid, pod->status.attempt});
    if (report != reports.end()) show_report(*pod, *report->second, now);
  }
}

sched::Verdict<ObjectResponse> read_local_pods(const std::vector<LocalPod>& own, const Get& request,
                                               WallTime now) {
  const std::map<sched::Ref, sched::Pod> pods = pods_by_name(own, now);
  if (!pods.contains(request.ref)) return refuse_as_worker();
  return ObjectResponse{pods.at(request.ref)};
}

sched::Verdict<ListResponse> read_local_pods(const std::vector<LocalPod>& own, const List& request,
                                             WallTime now) {
  if (request.kind != sched::Kind::kPod || !request.selector.empty()) return refuse_as_worker();
  ListResponse list;
  for (const auto& [ref, pod] : pods_by_name(own, now)) {
    const bool within = request.name_space.empty() || request.name_space == ref.name_space;
    if (within && request.page.admits(pod)) list.objects.emplace_back(pod);
  }
  return list;
}

sched::Verdict<FollowResponse> read_local_pods(const std::vector<LocalPod>& own, const Follow& request,
                                               WallTime now) {
  ObjectResponse found = PICKET_TRY(read_local_pods(own, Get{request.ref}, now));
  return FollowResponse{{std::move(found.object)}};
}

sched::Verdict<OverviewResponse> read_local_pods(const std::vector<LocalPod>& own,
                                                 const GetOverview& /*request*/, WallTime now) {
  return OverviewResponse{count_pods(pods_by_name(own, now))};
}

tl::unexpected<sched::Refusal> refuse_as_worker() {
  return sched::refuse(
      sched::Reason::kServiceUnavailable,
      "the mesh's leader cannot be reached, and this node is a worker, which knows only its own "
      "pods, and not their labels");
}

}  // namespace picket::agent
