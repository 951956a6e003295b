#include "sched/lifecycle/start_barrier.h"

#include <algorithm>

#include "sched/lifecycle/binding.h"

namespace picket::sched {
namespace {

constexpr std::size_t kAvoidedNodesMax = 8;

void set_barrier(Cluster& cluster, Serial serial, Barrier barrier) {
  Pod pod = cluster.records().pod(serial);
  pod.status.start->barrier = barrier;
  cluster.update(std::move(pod));
}

void note_failed_start(Cluster& cluster, Serial gang, const NodeName& node, const std::string& fault) {
  Object owner = cluster.records().at(gang);
  std::optional<StartBackoff>& start_backoff = *descriptor_of(owner).start_backoff(owner);
  if (!start_backoff) start_backoff.emplace();
  // Elastic pods that were placed together fail together, and that is one failure.
  if (!start_backoff->backing_off) ++start_backoff->count;
  start_backoff->backing_off = true;
  start_backoff->message = fmt::format("on {}: {}", node, fault);
  start_backoff->for_image = fault.starts_with("ErrImage") || fault.starts_with("InvalidImageName");
  std::erase(start_backoff->nodes, node);
  start_backoff->nodes.insert(start_backoff->nodes.begin(), node);
  start_backoff->nodes.resize(std::min(start_backoff->nodes.size(), kAvoidedNodesMax));
  cluster.update(std::move(owner));
}

}  // namespace

void note_prepared(Cluster& cluster, Serial pod) {
  set_barrier(cluster, pod, Barrier::kPrepared);
  const Start start = *cluster.records().pod(pod).status.start;
  const StartBarrier& barrier = cluster.start_barriers().of(cluster.records().pod(pod));
  if (barrier.prepared < start.size) return;
  for (const Serial each : std::set(barrier.pods)) set_barrier(cluster, each, Barrier::kOpen);
}

void open_barrier_of_cohort(Cluster& cluster, Serial pod) {
  if (!is_starting(cluster.records().pod(pod))) return;
  const Start start = *cluster.records().pod(pod).status.start;
  if (start.barrier != Barrier::kOnNode || start.size == 1) return;
  for (const Serial each : std::set(cluster.start_barriers().of(cluster.records().pod(pod)).pods))
    set_barrier(cluster, each, Barrier::kOpen);
}

bool can_cancel_start(const Cluster& cluster, const Pod& pod) {
  return is_starting(pod) && std::ssize(cluster.start_barriers().of(pod).pods) == pod.status.start->size;
}

void cancel_start(Cluster& cluster, Serial pod, const std::optional<std::string>& fault) {
  const Serial gang = cluster.gang_of(pod);
  const NodeName node = cluster.records().pod(pod).spec.node;
  const std::set<Serial> pods = cluster.start_barriers().of(cluster.records().pod(pod)).pods;
  for (const Serial each : pods) unplace(cluster, each);
  if (fault && cluster.has_gang(gang)) note_failed_start(cluster, gang, node, *fault);
}

void end_backoff(Cluster& cluster, Serial gang) {
  Object owner = cluster.records().at(gang);
  (*descriptor_of(owner).start_backoff(owner))->backing_off = false;
  cluster.update(std::move(owner));
}

void clear_start_backoff(Cluster& cluster, Serial gang) {
  const Object* stored = cluster.records().find(gang);
  const StartBackoff* start_backoff = stored == nullptr ? nullptr : start_backoff_in(*stored);
  if (start_backoff == nullptr || start_backoff->backing_off) return;
  Object owner = *stored;
  descriptor_of(owner).start_backoff(owner)->reset();
  cluster.update(std::move(owner));
}

}  // namespace picket::sched
