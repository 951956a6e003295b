#include <gtest/gtest.h>

#include "sched/kinds/registry.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

// A gang, recomputed from the stored objects.
struct StoredGang {
  QueueName queue;
  Rank rank;
  std::int32_t minimum = 1;  // Less those that have succeeded.
  std::int32_t failed = 0;
  bool is_protected = false;
  std::int32_t placed = 0;
  std::int32_t promised = 0;
};

std::string annotation(const Metadata& metadata, const std::string& key, const std::string& otherwise = "") {
  const auto found = metadata.annotations.find(key);
  return found == metadata.annotations.end() ? otherwise : found->second;
}

Serial stored_gang_of(const Scheduler& scheduler, const Pod& pod) {
  if (pod.status.replica) return pod.status.replica->job;
  const ObjectName name(annotation(pod.metadata, kGroupAnnotation));
  const Verdict<Object> group = scheduler.get({Kind::kPodGroup, pod.metadata.name_space, name});
  return group ? metadata_of(*group).created_in : pod.metadata.created_in;
}

std::map<Serial, StoredGang> stored_gangs_in(const Scheduler& scheduler, const std::vector<Pod>& pods) {
  std::map<Serial, StoredGang> gangs_by_serial;
  for (const Object& object : scheduler.list(kKindOf<VolcanoJob>, {}, {})) {
    const auto& job = object_cast<VolcanoJob>(object);
    gangs_by_serial[job.metadata.created_in] = {
        job.spec.queue, job.status.rank, job.spec.min_available - job.status.succeeded, job.status.failed,
        annotation(job.metadata, kPreemptableKey) == "false"};
  }
  for (const Object& object : scheduler.list(Kind::kPodGroup, {}, {})) {
    const auto& group = object_cast<PodGroup>(object);
    gangs_by_serial[group.metadata.created_in] = {group.spec.queue, group.status.rank,
                                                  group.spec.min_member - group.status.succeeded};
  }
  for (const Pod& pod : pods) {
    const StoredGang alone{QueueName(annotation(pod.metadata, kQueueAnnotation, "default")),
                           {pod.spec.priority.value_or(Priority()),
                            pod.spec.preemption.value_or(PreemptionPolicy::kPreemptLowerPriority)}};
    StoredGang& stored_gang =
        gangs_by_serial.try_emplace(stored_gang_of(scheduler, pod), alone).first->second;
    if (pod.status.task == TaskStatus::kPipelined) ++stored_gang.promised;
    if (!is_unplaced(pod) && !is_deleted(pod) && !has_outcome(pod)) ++stored_gang.placed;
  }
  return gangs_by_serial;
}

void check_grounds(const Scheduler& scheduler, const StoredGang& victim, const StoredGang& preemptor) {
  EXPECT_GE(preemptor.placed + preemptor.promised, preemptor.minimum - preemptor.failed) << "it goes in vain";
  EXPECT_EQ(preemptor.rank.preemption, PreemptionPolicy::kPreemptLowerPriority);
  if (victim.queue == preemptor.queue) {
    EXPECT_TRUE(victim.rank.priority < preemptor.rank.priority) << "its priority is no lower";
  } else {
    const Object queue = scheduler.get({Kind::kQueue, {}, ObjectName(victim.queue.text)}).value();
    EXPECT_TRUE(object_cast<Queue>(queue).spec.reclaimable) << "its queue is not reclaimable";
  }
}

}  // namespace

void Invariants::check_evictions(const Scheduler& scheduler, const std::vector<Pod>& pods) {
  for (const Pod& pod : pods) {
    if (!pod.status.eviction || !evicted_.insert(pod.metadata.uid).second) continue;
    SCOPED_TRACE("the eviction of " + pod.metadata.name.text);
    const std::map<Serial, StoredGang> gangs_by_serial = stored_gangs_in(scheduler, pods);
    const StoredGang& victim = gangs_by_serial.at(stored_gang_of(scheduler, pod));
    EXPECT_TRUE(victim.placed == 0 || victim.placed >= victim.minimum) << "its gang is left useless";
    if (!pod.status.eviction->preemptor) continue;
    EXPECT_FALSE(victim.is_protected || annotation(pod.metadata, kPreemptableKey) == "false");
    EXPECT_NE(pod.status.task, TaskStatus::kReleasingFailed);
    check_grounds(scheduler, victim, gangs_by_serial.at(pod.status.eviction->preemptor));
  }
}

}  // namespace picket::sched
