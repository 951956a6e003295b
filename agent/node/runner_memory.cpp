#include "agent/cluster/pod_names.h"
#include "agent/node/assignment_size.h"
#include "agent/node/runner.h"
#include "base/log.h"

// How the Runner bounds its memory: finished pods are packed, and large ones share a limit.
namespace picket::agent {

void Runner::pack_if_finished(const platform::PodId& id) {
  const auto found = pods_.find(id);
  if (found == pods_.end()) return;
  AssignedPod& pod = found->second;
  if (pod.goal() != sched::Goal::kKeepOutput || !pod.report || pod.report->stage != sched::Stage::kGone ||
      pod.local.result.empty() || !pod.intent_saved || pod.end_unsaved || unsaved_.contains(id))
    return;
  drop_start_details(pod.local.assignment);
  finished_[id] = {pack_pod({pod.local.assignment, pod.report}), pod.local.started_in,
                   pod.local.assignment.has_ttl, pod.report->output_capped, pod.output_unsynced};
  pods_.erase(found);
}

void Runner::unpack_if_finished(const platform::PodId& id) {
  const auto finished = finished_.extract(id);
  if (!finished) return;
  auto [assignment, report] = unpack_pod(finished.mapped().packed);
  pods_[id] = {.local = {std::move(assignment), finished.mapped().started_in, report->containers,
                         report->init_containers, report->deadline_exceeded, report->evicted},
               .report = report,
               .intent_saved = true,
               .output_unsynced = finished.mapped().output_unsynced};
}

void Runner::keep_output(const sched::Assignment& assignment) {
  const platform::PodId id = pod_id_of(assignment.task);
  if (finished_.contains(id) && finished_.at(id).has_ttl == assignment.has_ttl) return;
  unpack_if_finished(id);
  const auto found = pods_.find(id);
  if (found == pods_.end()) return;
  AssignedPod& pod = found->second;
  pod.local.assignment.goal = sched::Goal::kKeepOutput;
  pod.size = {};
  drop_start_details(pod.local.assignment);
  if (std::exchange(pod.local.assignment.has_ttl, assignment.has_ttl) != assignment.has_ttl)
    supervisor_->order(order_for(pod, platform::Goal::kStopped));
  pack_if_finished(id);
}

void Runner::fit_in_memory(AssignedPod& pod, sched::Assignment& assignment, bool is_new) const {
  if (!pod.refusal.empty() || pod.has_no_more_to_start()) return drop_start_details(assignment);
  const ByteCount size = size_of(assignment);
  const ByteCount limit = large_pods_limit(context_.memory);
  ByteCount others;
  ByteCount of_tenant;
  for (auto each = pods_.begin(); size >= kLargePodFrom && each != pods_.end(); ++each) {
    const AssignedPod& other = each->second;
    if (&other == &pod || other.size < kLargePodFrom) continue;
    others += other.size;
    if (other.local.assignment.name_space == assignment.name_space) of_tenant += other.size;
  }
  // As in the mesh's state, a tenant's namespace leaves as much free as it takes.
  const ByteCount needed = others + size + (assignment.spec.tenant ? of_tenant + size : ByteCount());
  // A pod that runs may grow further than a new one, since it could only be left with outdated files.
  if (!limit || size < kLargePodFrom || size <= pod.size || needed <= (is_new ? limit : limit * 2)) {
    pod.size = size;
  } else if (is_new) {
    pod.refusal = fmt::format(
        "the pod's spec, ConfigMaps and Secrets take {}, and this node has {} for those of all "
        "its large pods, of which {} is in use{}",
        size_text(size), size_text(limit), size_text(others),
        assignment.spec.tenant ? "; a tenant must leave as much free as it takes" : "");
    drop_start_details(assignment);
  } else {
    log::warning(
        "pod {}/{} keeps the earlier versions of its ConfigMaps and Secrets: this node has no memory for the "
        "new",
        assignment.name_space, assignment.name);
    assignment.configs = pod.local.assignment.configs;
  }
}

}  // namespace picket::agent
