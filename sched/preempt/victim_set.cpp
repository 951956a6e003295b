#include "sched/preempt/victim_set.h"

#include <algorithm>

#include "sched/model/pod/restartable.h"
#include "sched/queue/fair_shares.h"

namespace picket::sched {
namespace {

Amount freed_by(const Victim& victim, const Deficit& deficit) {
  if (const auto* node = std::get_if<NodeName>(&deficit.where)) {
    const auto here = victim.on_nodes.find(*node);
    return here == victim.on_nodes.end() ? Amount() : here->second.room[deficit.dimension];
  }
  if (const auto* queue = std::get_if<QueueName>(&deficit.where))
    return *queue == victim.queue ? victim.freed_resources.in_queue[deficit.dimension] : Amount();
  if (const auto* quota = std::get_if<QuotaName>(&deficit.where))
    return victim.freed_resources.in_quota(*quota, deficit.dimension);
  return victim.freed_resources.in_service[deficit.dimension];
}

// Only a reachable node can be relied on to stop a pod.
bool can_be_stopped(const ResourceAccounts& accounts, const Pod& pod) {
  return pod.status.task != TaskStatus::kUnknown && accounts.nodes().at(pod.spec.node).ready;
}

}  // namespace

bool is_live(const Pod& pod) {
  const TaskStatus task = pod.status.task;
  return (task == TaskStatus::kBound || task == TaskStatus::kRunning || task == TaskStatus::kUnknown) &&
         !is_deleted(pod) && !has_outcome(pod);
}

void FreedResources::add(const FreedResources& other, std::int32_t count) {
  in_queue.add(other.in_queue.nonzero(), count);
  in_service.add(other.in_service.nonzero(), count);
  for (const auto& [quota, room] : other.in_quotas) in_quotas[quota].add(room.nonzero(), count);
}

Amount FreedResources::in_quota(const QuotaName& quota, Dimension dimension) const {
  const auto found = in_quotas.find(quota);
  return found == in_quotas.end() ? Amount() : found->second[dimension];
}

void VictimSet::add_elastic_pods(Serial gang) {
  const Gang& members = cluster_->gang(gang);
  if (members.starting > 0 || members.members.ready <= members.minimum) return;
  for (const Serial serial : members.pods) {
    const Pod* pod = cluster_->records().resident_pod(serial);
    if (pod != nullptr && is_live(*pod) && !is_protected(pod->metadata))
      add(gang, VictimKind::kElasticPod, {serial});
  }
}

void VictimSet::add_all(Serial gang) {
  add_elastic_pods(gang);
  std::vector<Serial> live;
  std::vector<Serial> promised;
  bool has_protected = false;
  for (const Serial serial : cluster_->gang(gang).pods) {
    const Pod* pod = cluster_->records().resident_pod(serial);
    if (pod == nullptr || (pod->status.task != TaskStatus::kPipelined && !is_live(*pod))) continue;
    (is_live(*pod) ? live : promised).push_back(serial);
    has_protected = has_protected || is_protected(pod->metadata);
  }
  if (has_protected) return;
  add(gang, VictimKind::kPromise, std::move(promised));
  add(gang, VictimKind::kWholeGang, std::move(live));
}

void VictimSet::add(Serial gang, VictimKind kind, std::vector<Serial> pods) {
  const ResourceAccounts& accounts = cluster_->accounts();
  const Gang& owner = cluster_->gang(gang);
  pods_examined_ += std::ssize(pods);
  Victim victim{gang, owner.queue, kind, {}, std::move(pods)};
  for (const Serial serial : victim.pods) {
    const Pod& pod = cluster_->records().pod(serial);
    // A pod above its gang's minimum is restartable, unless its loss counts against its job's retries.
    const bool needs_consent =
        kind == VictimKind::kWholeGang || (kind == VictimKind::kElasticPod && pod.status.managed);
    if (needs_consent && victim.restartable && may_have_run(pod))
      victim.restartable = cluster_->may_restart(pod, Interruption::kReclaim);
    if (victim.restartable && has_started(pod) && cluster_->controllers.guard(pod))
      victim.guarded.push_back(serial);
    if (kind != VictimKind::kPromise && !can_be_stopped(accounts, pod)) continue;
    if (kind == VictimKind::kElasticPod) victim.role = role_of(pod);
    const PodRequirements& requirements = cluster_->requirements(serial);
    const NodeName node = charges_of(pod).node;
    victim.on_nodes[node].pods.push_back(serial);
    victim.on_nodes[node].room.add(requirements.requests, 1);
    if (!accounts.nodes().at(node).cordoned) victim.freed_resources.in_service.add(requirements.requests, 1);
    victim.freed_resources.in_queue.add(requirements.requests, 1);
    // A bare pod that has not started only goes back to the queue, and stays charged to its quota.
    if (!is_managed(pod) && (is_unplaced(pod) || waits_at_barrier(pod))) continue;
    for (const auto& [name, quota] : accounts.name_space(owner.name_space).quotas) {
      if (quota.covers(requirements.charge))
        victim.freed_resources.in_quotas[{owner.name_space, name}].add(requirements.charge.amounts, 1);
    }
  }
  if (victim.on_nodes.empty()) return;

  EvictionCost& cost = victim.cost;
  cost.tier = {kind != VictimKind::kPromise, victim.queue == own_, owner.rank.priority, kind};
  cost.pods = static_cast<double>(victim.pods.size());
  for (const auto& [dimension, amount] : victim.freed_resources.in_queue.nonzero()) {
    if (is_fair_shared(accounts, dimension))
      cost.size = std::max(cost.size, fraction_of(amount, accounts.total()[dimension]));
  }
  // The newest pod has the least work to lose.
  cost.seniority = -static_cast<std::int64_t>(victim.pods.back().value);

  Victim* kept = &victims_.emplace_back(std::move(victim));
  all_.push_back(kept);
  taken_by_gang_.try_emplace(gang);
  for (const auto& [node, here] : kept->on_nodes) by_node_[node].push_back(kept);
}

bool VictimSet::may_take(const Victim& victim) const {
  const TakenFromGang& from_gang = taken_by_gang_.at(victim.gang);
  if (victim.taken || (from_gang.whole && victim.kind != VictimKind::kPromise)) return false;
  if (victim.kind == VictimKind::kElasticPod) {
    const Gang& gang = cluster_->gang(victim.gang);
    const RoleCount& role = gang.roles.at(victim.role);
    const auto of_role = from_gang.by_role.find(victim.role);
    const std::int32_t left = role.ready - (of_role == from_gang.by_role.end() ? 0 : of_role->second);
    if (gang.members.ready - from_gang.elastic_pods <= gang.minimum || left <= role.minimum) return false;
  }
  return may_evict_(*this, victim);
}

bool VictimSet::is_reclaimable(const Victim& victim) const {
  if (!victim.restartable || victim.guarded.empty()) return victim.restartable;
  std::set<Serial> pods(guarded_taken_.begin(), guarded_taken_.end());
  pods.insert(victim.guarded.begin(), victim.guarded.end());
  return cluster_->controllers
      .check_disruption(*cluster_, std::vector(pods.begin(), pods.end()), Interruption::kReclaim)
      .has_value();
}

bool VictimSet::take(Victim& victim) {
  if (!may_take(victim)) return false;
  count(victim, 1);
  return true;
}

void VictimSet::count(Victim& victim, std::int32_t count) {
  victim.taken = count > 0;
  for (const Serial pod : victim.guarded)
    victim.taken ? void(guarded_taken_.insert(pod)) : void(guarded_taken_.erase(guarded_taken_.find(pod)));
  TakenFromGang& from_gang = taken_by_gang_.at(victim.gang);
  for (FreedResources* sum : {&by_queue_[victim.queue], &in_all_}) {
    sum->add(victim.freed_resources, count);
    // A whole gang includes its elastic pods that are already taken.
    if (victim.kind == VictimKind::kWholeGang) sum->add(from_gang.freed_resources, -count);
  }
  if (victim.kind == VictimKind::kWholeGang) from_gang.whole = victim.taken;
  if (victim.kind != VictimKind::kElasticPod) return;
  from_gang.elastic_pods += count;
  from_gang.by_role[victim.role] += count;
  from_gang.freed_resources.add(victim.freed_resources, count);
}

std::optional<EvictionCost> VictimSet::marginal_cost(const Victim& victim, std::span<const Deficit> deficits,
                                                     std::span<const Amount> missing) const {
  double gain = 0;
  for (std::size_t i = 0; i < deficits.size(); ++i)
    gain += fraction_of(std::min(freed_by(victim, deficits[i]), missing[i]), deficits[i].amount);
  if (gain == 0 || !may_take(victim)) return std::nullopt;
  EvictionCost cost = victim.cost;
  cost.pods /= gain;
  return cost;
}

// Marginal costs only rise as victims are taken, so the first whose cost has not risen is the cheapest.
VictimSet::List VictimSet::gather(std::span<const Deficit> deficits, const List& among) {
  std::vector<Amount> missing(deficits.size());
  const auto recount = [&] {
    std::ranges::transform(deficits, missing.begin(), [&](const Deficit& deficit) {
      return std::max(deficit.amount - freed(deficit), Amount());
    });
  };
  recount();
  std::multimap<EvictionCost, Victim*> by_cost;
  for (Victim* victim : among) {
    if (const std::optional<EvictionCost> cost = marginal_cost(*victim, deficits, missing))
      by_cost.emplace(*cost, victim);
  }
  List taken;
  while (!by_cost.empty() && !std::ranges::all_of(missing, &Amount::is_zero)) {
    const auto first = by_cost.extract(by_cost.begin());
    const std::optional<EvictionCost> cost = marginal_cost(*first.mapped(), deficits, missing);
    if (cost == first.key()) {
      count(*taken.emplace_back(first.mapped()), 1);
      recount();
    } else if (cost) {
      by_cost.emplace(*cost, first.mapped());
    }
  }
  return taken;
}

void VictimSet::reprieve(List& taken, const std::function<bool(const Victim&)>& still_enough) {
  std::ranges::stable_sort(taken, std::greater(), &Victim::cost);
  for (Victim* victim : taken) {
    if (victim->kind == VictimKind::kElasticPod && taken_by_gang_.at(victim->gang).whole) continue;
    count(*victim, -1);
    if (!still_enough(*victim)) count(*victim, 1);
  }
  std::erase_if(taken, [](const Victim* victim) { return !victim->taken; });
}

void VictimSet::put_back(const List& taken) {
  for (const bool whole : {true, false}) {
    for (Victim* victim : taken) {
      if ((victim->kind == VictimKind::kWholeGang) == whole) count(*victim, -1);
    }
  }
}

bool VictimSet::covers(std::span<const Deficit> deficits) const {
  return std::ranges::all_of(deficits,
                             [&](const Deficit& deficit) { return freed(deficit) >= deficit.amount; });
}

Amount VictimSet::freed(const Deficit& deficit) const {
  if (const auto* node = std::get_if<NodeName>(&deficit.where)) return freed_on(*node)[deficit.dimension];
  if (const auto* queue = std::get_if<QueueName>(&deficit.where)) {
    const auto sum = by_queue_.find(*queue);
    return sum == by_queue_.end() ? Amount() : sum->second.in_queue[deficit.dimension];
  }
  if (const auto* quota = std::get_if<QuotaName>(&deficit.where))
    return in_all_.in_quota(*quota, deficit.dimension);
  return in_all_.in_service[deficit.dimension];
}

ResourceVector VictimSet::freed_on(const NodeName& node) const {
  ResourceVector room;
  const auto here = by_node_.find(node);
  if (here == by_node_.end()) return room;
  for (const Victim* victim : here->second) {
    if (victim->taken && (victim->kind != VictimKind::kElasticPod || !taken_by_gang_.at(victim->gang).whole))
      room.add(victim->on_nodes.at(node).room.nonzero(), 1);
  }
  return room;
}

Amount VictimSet::frees(const Victim& victim, Dimension dimension) const {
  const Amount counted = victim.kind == VictimKind::kWholeGang
                             ? taken_by_gang_.at(victim.gang).freed_resources.in_queue[dimension]
                             : Amount();
  return victim.freed_resources.in_queue[dimension] - counted;
}

VictimSet::List VictimSet::taken() const {
  List taken;
  std::ranges::copy_if(all_, std::back_inserter(taken), &Victim::taken);
  return taken;
}

}  // namespace picket::sched
