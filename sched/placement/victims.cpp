#include "sched/placement/victims.h"

#include <algorithm>

#include "sched/placement/fair_shares.h"
#include "sched/restartable.h"

namespace picket::sched {
namespace {

Amount relief_by(const Victim& victim, const Lack& lack) {
  if (const auto* node = std::get_if<NodeName>(&lack.place)) {
    const auto here = victim.on_nodes.find(*node);
    return here == victim.on_nodes.end() ? Amount() : here->second.room[lack.dimension];
  }
  if (const auto* queue = std::get_if<QueueName>(&lack.place))
    return *queue == victim.queue ? victim.relief.in_queue[lack.dimension] : Amount();
  if (const auto* quota = std::get_if<QuotaName>(&lack.place))
    return victim.relief.in_quota(*quota, lack.dimension);
  return victim.relief.in_service[lack.dimension];
}

// Only a node that is in touch can be relied on to stop a pod.
bool can_be_stopped(const Ledger& ledger, const Pod& pod) {
  return pod.status.task != TaskStatus::kUnknown && ledger.nodes().at(pod.spec.node).ready;
}

}  // namespace

bool is_live(const Pod& pod) {
  const TaskStatus task = pod.status.task;
  return (task == TaskStatus::kBound || task == TaskStatus::kRunning || task == TaskStatus::kUnknown) &&
         !is_deleted(pod) && !has_outcome(pod);
}

void Relief::add(const Relief& other, std::int32_t count) {
  in_queue.add(other.in_queue.shares(), count);
  in_service.add(other.in_service.shares(), count);
  for (const auto& [quota, room] : other.in_quotas) in_quotas[quota].add(room.shares(), count);
}

Amount Relief::in_quota(const QuotaName& quota, Dimension dimension) const {
  const auto found = in_quotas.find(quota);
  return found == in_quotas.end() ? Amount() : found->second[dimension];
}

void Victims::add_spares(Serial gang) {
  const Gang& members = cluster_->gangs().at(gang);
  if (members.starting > 0 || members.members.ready <= members.minimum) return;
  for (const Serial serial : members.pods) {
    const Pod& pod = cluster_->records().pod(serial);
    if (is_live(pod) && !is_protected(pod.metadata)) add(gang, Loss::kSpare, {serial});
  }
}

void Victims::add_all(Serial gang) {
  add_spares(gang);
  std::vector<Serial> live;
  std::vector<Serial> promised;
  bool has_protected = false;
  for (const Serial serial : cluster_->gangs().at(gang).pods) {
    const Pod& pod = cluster_->records().pod(serial);
    if (pod.status.task != TaskStatus::kPipelined && !is_live(pod)) continue;
    (is_live(pod) ? live : promised).push_back(serial);
    has_protected = has_protected || is_protected(pod.metadata);
  }
  if (has_protected) return;
  add(gang, Loss::kPromise, std::move(promised));
  add(gang, Loss::kWhole, std::move(live));
}

void Victims::add(Serial gang, Loss loss, std::vector<Serial> pods) {
  const Ledger& ledger = cluster_->ledger();
  const Gang& owner = cluster_->gangs().at(gang);
  pods_weighed_ += std::ssize(pods);
  Victim victim{gang, owner.queue, loss, {}, std::move(pods)};
  for (const Serial serial : victim.pods) {
    const Pod& pod = cluster_->records().pod(serial);
    if (loss == Loss::kWhole && victim.restartable && may_have_run(pod))
      victim.restartable = is_restartable(cluster_->records().at(gang), pod);
    if (loss != Loss::kPromise && !can_be_stopped(ledger, pod)) continue;
    if (loss == Loss::kSpare) victim.role = role_of(pod);
    const Demand& demand = cluster_->demand(serial);
    const NodeName node = charges_of(pod).node;
    victim.on_nodes[node].pods.push_back(serial);
    victim.on_nodes[node].room.add(demand.request, 1);
    if (!ledger.nodes().at(node).cordoned) victim.relief.in_service.add(demand.request, 1);
    victim.relief.in_queue.add(demand.request, 1);
    // A bare pod that has no process yet is only put back in line, and stays in its quota.
    if (!pod.status.replica && (is_unplaced(pod) || is_held_back(pod))) continue;
    for (const auto& [name, quota] : ledger.name_space(owner.name_space).quotas) {
      if (quota.covers(demand)) victim.relief.in_quotas[{owner.name_space, name}].add(demand.charge, 1);
    }
  }
  if (victim.on_nodes.empty()) return;

  Cost& cost = victim.cost;
  cost.tier = {loss != Loss::kPromise, victim.queue == own_, owner.rank.priority, loss};
  cost.pods = static_cast<double>(victim.pods.size());
  for (const auto& [dimension, amount] : victim.relief.in_queue.shares()) {
    if (is_shared_out(ledger, dimension))
      cost.size = std::max(cost.size, fraction_of(amount, ledger.total()[dimension]));
  }
  // The pod that was made last has the least work to lose.
  cost.seniority = -static_cast<std::int64_t>(victim.pods.back().value);

  Victim* kept = &victims_.emplace_back(std::move(victim));
  all_.push_back(kept);
  cuts_.try_emplace(gang);
  for (const auto& [node, here] : kept->on_nodes) by_node_[node].push_back(kept);
}

bool Victims::may_take(const Victim& victim) const {
  const Cut& cut = cuts_.at(victim.gang);
  if (victim.taken || (cut.whole && victim.loss != Loss::kPromise)) return false;
  if (victim.loss == Loss::kSpare) {
    const Gang& gang = cluster_->gangs().at(victim.gang);
    const RoleCount& role = gang.roles.at(victim.role);
    const auto of_role = cut.by_role.find(victim.role);
    const std::int32_t left = role.ready - (of_role == cut.by_role.end() ? 0 : of_role->second);
    if (gang.members.ready - cut.spares <= gang.minimum || left <= role.minimum) return false;
  }
  return consent_(*this, victim);
}

bool Victims::take(Victim& victim) {
  if (!may_take(victim)) return false;
  count(victim, 1);
  return true;
}

void Victims::count(Victim& victim, std::int32_t count) {
  victim.taken = count > 0;
  Cut& cut = cuts_.at(victim.gang);
  for (Relief* sum : {&by_queue_[victim.queue], &in_all_}) {
    sum->add(victim.relief, count);
    // The whole includes the spare members that are taken already.
    if (victim.loss == Loss::kWhole) sum->add(cut.relief, -count);
  }
  if (victim.loss == Loss::kWhole) cut.whole = victim.taken;
  if (victim.loss != Loss::kSpare) return;
  cut.spares += count;
  cut.by_role[victim.role] += count;
  cut.relief.add(victim.relief, count);
}

std::optional<Cost> Victims::quote(const Victim& victim, std::span<const Lack> lacks,
                                   std::span<const Amount> missing) const {
  double gain = 0;
  for (std::size_t i = 0; i < lacks.size(); ++i)
    gain += fraction_of(std::min(relief_by(victim, lacks[i]), missing[i]), lacks[i].amount);
  if (gain == 0 || !may_take(victim)) return std::nullopt;
  Cost cost = victim.cost;
  cost.pods /= gain;
  return cost;
}

// A quote only rises as others are taken, so the first that has not risen is the cheapest.
Victims::List Victims::gather(std::span<const Lack> lacks, const List& among) {
  std::vector<Amount> missing(lacks.size());
  const auto recount = [&] {
    std::ranges::transform(lacks, missing.begin(),
                           [&](const Lack& lack) { return std::max(lack.amount - freed(lack), Amount()); });
  };
  recount();
  std::multimap<Cost, Victim*> quotes;
  for (Victim* victim : among) {
    if (const std::optional<Cost> cost = quote(*victim, lacks, missing)) quotes.emplace(*cost, victim);
  }
  List taken;
  while (!quotes.empty() && !std::ranges::all_of(missing, &Amount::is_zero)) {
    const auto first = quotes.extract(quotes.begin());
    const std::optional<Cost> cost = quote(*first.mapped(), lacks, missing);
    if (cost == first.key()) {
      count(*taken.emplace_back(first.mapped()), 1);
      recount();
    } else if (cost) {
      quotes.emplace(*cost, first.mapped());
    }
  }
  return taken;
}

void Victims::reprieve(List& taken, const std::function<bool(const Victim&)>& still_enough) {
  std::ranges::stable_sort(taken, std::greater(), &Victim::cost);
  for (Victim* victim : taken) {
    if (victim->loss == Loss::kSpare && cuts_.at(victim->gang).whole) continue;
    count(*victim, -1);
    if (!still_enough(*victim)) count(*victim, 1);
  }
  std::erase_if(taken, [](const Victim* victim) { return !victim->taken; });
}

void Victims::put_back(const List& taken) {
  for (const bool whole : {true, false}) {
    for (Victim* victim : taken) {
      if ((victim->loss == Loss::kWhole) == whole) count(*victim, -1);
    }
  }
}

bool Victims::meet(std::span<const Lack> lacks) const {
  return std::ranges::all_of(lacks, [&](const Lack& lack) { return freed(lack) >= lack.amount; });
}

Amount Victims::freed(const Lack& lack) const {
  if (const auto* node = std::get_if<NodeName>(&lack.place)) return freed_on(*node)[lack.dimension];
  if (const auto* queue = std::get_if<QueueName>(&lack.place)) {
    const auto sum = by_queue_.find(*queue);
    return sum == by_queue_.end() ? Amount() : sum->second.in_queue[lack.dimension];
  }
  if (const auto* quota = std::get_if<QuotaName>(&lack.place))
    return in_all_.in_quota(*quota, lack.dimension);
  return in_all_.in_service[lack.dimension];
}

Room Victims::freed_on(const NodeName& node) const {
  Room room;
  const auto here = by_node_.find(node);
  if (here == by_node_.end()) return room;
  for (const Victim* victim : here->second) {
    if (victim->taken && (victim->loss != Loss::kSpare || !cuts_.at(victim->gang).whole))
      room.add(victim->on_nodes.at(node).room.shares(), 1);
  }
  return room;
}

Amount Victims::frees(const Victim& victim, Dimension dimension) const {
  const Amount counted =
      victim.loss == Loss::kWhole ? cuts_.at(victim.gang).relief.in_queue[dimension] : Amount();
  return victim.relief.in_queue[dimension] - counted;
}

Victims::List Victims::taken() const {
  List taken;
  std::ranges::copy_if(all_, std::back_inserter(taken), &Victim::taken);
  return taken;
}

}  // namespace picket::sched
