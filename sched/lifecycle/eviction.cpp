#include "sched/lifecycle/eviction.h"

#include "sched/lifecycle/binding.h"
#include "sched/lifecycle/pods.h"
#include "sched/lifecycle/start_barrier.h"
#include "sched/preempt/choose_victims.h"
#include "sched/preempt/preemption_scope.h"
#include "sched/preempt/reclaim_protection.h"
#include "sched/queue/reservations.h"

namespace picket::sched {
namespace {

struct EvictionReason {
  const char* reason;
  std::string message;
  Eviction eviction;
};

// A graceful delete, so a Job takes no result from it and makes the replica again.
void evict(Cluster& cluster, const std::vector<Serial>& pods, const EvictionReason& why) {
  for (const Serial serial : pods) {
    const Pod* stored = cluster.records().resident_pod(serial);
    if (stored == nullptr || !is_live(*stored)) continue;
    if (waits_at_barrier(*stored)) {
      cancel_start(cluster, serial, std::nullopt);
      continue;
    }
    Pod pod = *stored;
    pod.status.eviction = why.eviction;
    pod.status.conditions.push_back({kDisruptionTarget, "True", why.reason, why.message, cluster.now.wall});
    cluster.update(std::move(pod));
    delete_pod(cluster, serial, std::nullopt);
  }
}

std::string why_preempted(const Cluster& cluster, Serial preemptor, const Victim& victim) {
  const Gang& gang = cluster.gang(preemptor);
  const Ref ref = ref_of(cluster.records().at(preemptor));
  const std::string by = fmt::format("preempted by {} {}/{}", name_of(ref.kind), ref.name_space, ref.name);
  if (victim.queue != gang.queue) {
    return fmt::format("{} of queue {}: queue {} had more than it deserves", by, gang.queue, victim.queue);
  }
  return fmt::format("{}: priority {} is above {}", by, gang.rank.priority, victim.cost.tier.priority);
}

void shrink(Cluster& cluster, const std::vector<Victim>& victims, const std::string& limit) {
  for (const Victim& victim : victims) {
    evict(
        cluster, victim.pods,
        {"LimitLowered", fmt::format("evicted: it was above its job's minimum, and {} is exceeded", limit)});
  }
}

}  // namespace

bool preempt_for(Cluster& cluster, PendingQueue& pending, const FairShares& shares, Serial gang,
                 const GangRequest& request) {
  if (!pending.preemption_throttle.may_search(pending.shape_of(gang))) return false;
  std::int64_t pods_examined = 0;
  std::optional<Preemption> preemption = plan_preemption(cluster, shares, gang, request, pods_examined);
  while (preemption) {
    const Reserving reserving = reserve_ahead_of(cluster, pending, gang);
    if (reserving == Reserving::kNone) break;
    if (reserving == Reserving::kUnfinished) return true;  // The gang stays active, for the next step.
    preemption = plan_preemption(cluster, shares, gang, request, pods_examined);
  }
  if (pods_examined > 0)
    pending.preemption_throttle.note_search(pending.shape_of(gang), pods_examined, preemption.has_value());
  if (!preemption) return false;
  const Eviction eviction{gang, cluster.records().revision().next()};
  for (const Victim& victim : preemption->victims) {
    if (victim.queue != request.queue) note_reclaimed(cluster, shares, victim);
    if (victim.kind == VictimKind::kPromise) {
      withdraw_promise(cluster, victim.gang);
    } else {
      evict(cluster, victim.pods, {"PreemptionByScheduler", why_preempted(cluster, gang, victim), eviction});
    }
  }
  protect_from_reclaim_if_due(cluster, shares, gang, request);
  apply_decision(cluster, gang, std::move(preemption->promise));
  return true;
}

void shrink_to_limits(Cluster& cluster) {
  // Evicting changes the lists, so it goes by their names.
  const PreemptionCandidates& holders = cluster.preemption_candidates();
  std::vector<NamespaceName> name_spaces;
  for (const auto& [name, gangs] : holders.elastic()) name_spaces.push_back(name);
  for (const NamespaceName& name : name_spaces) {
    shrink(cluster, plan_shrinking(cluster, holders.elastic().at(name), excess_in(cluster, name)),
           fmt::format("a quota of namespace {}", name));
  }
  std::vector<QueueName> queues;
  for (const auto& [name, lists] : holders.by_queue()) {
    if (!lists.elastic.empty()) queues.push_back(name);
  }
  for (const QueueName& name : queues) {
    shrink(cluster, plan_shrinking(cluster, holders.by_queue().at(name).elastic, excess_in(cluster, name)),
           fmt::format("the capability of queue {}", name));
  }
}

void evict_gangs_below_minimum(Cluster& cluster) {
  while (const std::optional<Timer> due =
             cluster.timers.take_due(TimerPurpose::kBelowMinimum, cluster.now.boot)) {
    cluster.gang_controller(due->subject).on_below_minimum(cluster, due->subject);
    const std::set<Serial>& pods = cluster.gang(due->subject).pods;
    evict(cluster, {pods.begin(), pods.end()},
          {"BelowMinimum", fmt::format("evicted: its job has been below its minimum for {}s, and waits again",
                                       kBelowMinimumTimeout.count())});
  }
}

}  // namespace picket::sched
