#include "sched/placement/diagnose.h"

#include <algorithm>

#include "sched/placement/entitlement.h"
#include "sched/placement/holds.h"
#include "sched/placement/hope.h"
#include "sched/placement/objection.h"
#include "sched/placement/order.h"
#include "sched/placement/queue_limits.h"
#include "sched/placement/quota.h"

namespace picket::sched {
namespace {

bool takes(const Shares& shares, Dimension dimension) {
  return std::ranges::count(shares, dimension, &Share::dimension) > 0;
}

// Stuck pods come first, since they are what an operator can do something about.
RoomHolders holders_on(const Cluster& cluster, const NodeAccount& node, Dimension dimension) {
  RoomHolders holders;
  for (const bool stuck : {true, false}) {
    for (const std::set<Serial>* pods : {&node.holders, &node.promised}) {
      for (const Serial pod : *pods) {
        if (cluster.ledger().stuck().contains(pod) != stuck) continue;
        if (takes(cluster.demand(pod).request, dimension)) holders.add(cluster.records().pod(pod));
      }
    }
  }
  return holders;
}

NoRoom::Shortage shortage_on(const Cluster& cluster, const Trial& trial, const NodeName& name,
                             const Demand& demand, Horizon horizon) {
  const NodeAccount& node = cluster.ledger().nodes().at(name);
  // The one to name is a resource that the node could never offer enough of, if there is one.
  const Share& share = *std::ranges::min_element(demand.request, {}, [&](const Share& each) {
    return std::pair(each.amount <= node.allocatable[each.dimension],
                     each.amount <= trial.free(name, each.dimension, horizon));
  });
  const ResourceName& resource = cluster.ledger().dimensions.resource(share.dimension);
  const Amount free = trial.free(name, share.dimension, horizon);
  return {name,
          resource,
          quantity_of(resource, free),
          quantity_of(resource, node.allocatable[share.dimension]),
          quantity_of(resource, node.free(share.dimension, horizon) - free),
          holders_on(cluster, node, share.dimension)};
}

NoRoom no_room_for(const Cluster& cluster, const Trial& trial, const Batch& batch, Horizon horizon) {
  const Demand& demand = *batch.demand;
  NoRoom no_room{.role = batch.role, .needed = batch.count};
  for (const auto& [dimension, amount] : demand.request) {
    const ResourceName& resource = cluster.ledger().dimensions.resource(dimension);
    if (dimension != kPods) no_room.request[resource] = quantity_of(resource, amount);
  }

  const Objector objector(cluster, trial, demand, horizon);
  std::vector<NodeName> too_full;
  for (const Serial serial : cluster.records().list(Kind::kNode, {})) {
    const NodeName name(metadata_of(cluster.records().at(serial)).name.text);
    if (std::optional<Objection> objection = objector.objection_to(name)) {
      no_room.objections.emplace_back(std::move(*objection), name);
    } else {
      too_full.push_back(name);
    }
  }
  std::ranges::stable_partition(too_full, [&](const NodeName& name) {
    return !cluster.ledger().nodes().at(name).stuck[kPods].is_zero();
  });
  for (const NodeName& name : too_full) {
    if (no_room.shortages.size() == NoRoom::kShown) {
      ++no_room.more_shortages;
    } else {
      no_room.shortages.push_back(shortage_on(cluster, trial, name, demand, horizon));
    }
  }
  return no_room;
}

RoomHolders holders_of(const Cluster& cluster, const NamespaceName& name_space, const OverQuota& over) {
  const QuotaAccount& quota = cluster.ledger().name_space(name_space).quotas.at(over.quota);
  const Dimension dimension =
      std::ranges::find(quota.bounds, over.excesses.front().key, &Bound::key)->dimension;
  RoomHolders holders;
  for (const Serial serial : cluster.records().list(Kind::kPod, name_space)) {
    const Pod& pod = cluster.records().pod(serial);
    const Weight weight = dimension == kPodRecords ? charges_of(pod).record : charges_of(pod).quota;
    const Demand& demand = cluster.demand(serial);
    if (weight != Weight() && quota.covers(demand) && takes(demand.charge, dimension)) holders.add(pod);
  }
  return holders;
}

OverQueue with_holders(const Cluster& cluster, OverQueue over) {
  const Ledger& ledger = cluster.ledger();
  const auto is_it = [&](const Share& share) {
    return ledger.dimensions.resource(share.dimension) == over.resource;
  };
  if (over.limit == QueueLimit::kGuarantees) {
    for (const auto& [name, queue] : ledger.queues()) {
      const auto share = std::ranges::find_if(queue.terms.guarantee, is_it);
      if (name == over.queue || share == queue.terms.guarantee.end()) continue;
      const Amount unused = share->amount - queue.used_soon(share->dimension);
      if (unused > Amount()) over.guaranteed[name] = quantity_of(over.resource, unused);
    }
    return over;
  }
  const auto add = [&](Serial serial) {
    const Pod& pod = cluster.records().pod(serial);
    const bool charged = pod.status.queue == over.queue && charges_of(pod).room != Weight();
    if (charged && std::ranges::any_of(cluster.demand(serial).request, is_it)) over.holders.add(pod);
  };
  std::ranges::for_each(ledger.stuck(), add);
  for (const Serial serial : cluster.records().list(Kind::kPod, {})) {
    if (!ledger.stuck().contains(serial)) add(serial);
  }
  return over;
}

Horizon horizon_of(const Need& need) { return need.spare ? Horizon::kNow : Horizon::kSoon; }

std::optional<Obstacle> lack_of_command(const Cluster& cluster, const Need& need) {
  const auto runs_images = [](const auto& node) { return node.second.runs_images; };
  for (const Batch& batch : need.batches) {
    if (!batch.demand->lacks_command.empty() && std::ranges::none_of(cluster.ledger().nodes(), runs_images))
      return NoCommand{batch.demand->lacks_command};
  }
  return std::nullopt;
}

std::optional<Obstacle> lack_of_quota(const Cluster& cluster, const Need& need) {
  std::optional<Obstacle> obstacle = check_quota(cluster.ledger(), need, horizon_of(need), false);
  if (auto* over = obstacle ? std::get_if<OverQuota>(&*obstacle) : nullptr) {
    over->holders = holders_of(cluster, need.name_space, *over);
    if (!need.spare) over->hope = hope_at(cluster, need, Level::kQuota);
  }
  return obstacle;
}

std::optional<Obstacle> lack_in_queue(const Cluster& cluster, const Need& need) {
  std::optional<OverQueue> over = check_queue_limits(cluster.ledger(), need, horizon_of(need));
  if (!over) return std::nullopt;
  const Level level = over->limit == QueueLimit::kCapability ? Level::kQueue : Level::kCluster;
  if (!need.spare) over->hope = hope_at(cluster, need, level);
  return with_holders(cluster, *over);
}

std::optional<Obstacle> lack_of_room(const Cluster& cluster, const Need& need) {
  if (lack_of_command(cluster, need)) return std::nullopt;
  Trial trial(cluster.ledger());
  const Result<Plan, Trial::Unseated> plan = trial.seat(need, horizon_of(need));
  if (plan) return std::nullopt;
  NoRoom no_room = no_room_for(cluster, trial, need.batches[plan.error().batch], horizon_of(need));
  no_room.fitted = plan.error().fitted;
  const auto is_by_pods = [](const auto& each) { return each.first.misfit >= Misfit::kPort; };
  if (!need.spare && (!no_room.shortages.empty() || std::ranges::any_of(no_room.objections, is_by_pods)))
    no_room.hope = hope_on_nodes(cluster, need);
  return no_room;
}

// For a need that lacks nothing else.
std::optional<Obstacle> lack_by_reservation(const Cluster& cluster, const Need& need) {
  const Reservation* reservation = reservation_against(cluster, need);
  if (reservation == nullptr) return std::nullopt;
  return reserved_by(cluster, *reservation);
}

// Why a gang that has grounds to evict does not.
void add_bars_to_eviction(const Cluster& cluster, Serial gang, Need need, std::vector<Obstacle>& obstacles) {
  const PreemptionPolicy in_force = std::exchange(need.rank, cluster.gangs().at(gang).rank).preemption;
  const FairShares shares(cluster.ledger());
  const std::vector<Entitlement> grounds = Entitlement::all_of(cluster, shares, need);
  if (grounds.empty()) return;
  if (in_force == PreemptionPolicy::kNever) {
    obstacles.emplace_back(EvictedInVain{cluster.holders().stuck_evictions(gang) > 1});
    return;
  }
  for (const auto& [other, respite] : cluster.reservations.respites) {
    const std::optional<Instant> until = respite_against(cluster, other, need.queue);
    if (!until) continue;
    const QueueName& queue = cluster.gangs().at(other).queue;
    if (std::ranges::count(grounds.back().borrowers(), queue) == 0) continue;
    obstacles.emplace_back(InRespite{ref_of(cluster.records().at(other)), queue,
                                     std::chrono::ceil<Seconds>(*until - cluster.now.boot)});
    return;
  }
}

// Each is independent of the others. A status gives the first that it finds, and `picket why` gives all.
constexpr std::array kLacks = {lack_of_command, lack_of_quota, lack_in_queue, lack_of_room};

Promised promised_to(const Cluster& cluster, const Gang& gang) {
  const Promise promise = promise_to(gang);
  std::set<NodeName> nodes;
  for (const Seats& seats : promise.plan) {
    for (const auto& [node, count] : seats) nodes.insert(node);
  }
  std::set<Serial> awaited;
  for (const NodeName& node : nodes) {
    const std::set<Serial>& holders = cluster.ledger().nodes().at(node).holders;
    awaited.insert(holders.begin(), holders.end());
  }
  if (check_quota(cluster.ledger(), promise.need, Horizon::kNow, true)) {
    const std::vector<Serial> neighbours = cluster.records().list(Kind::kPod, gang.name_space);
    awaited.insert(neighbours.begin(), neighbours.end());
  }
  Promised promised{{nodes.begin(), nodes.end()}};
  for (const Serial serial : awaited) {
    const Pod& pod = cluster.records().pod(serial);
    if (pod.status.task == TaskStatus::kReleasing) promised.releasing.add(pod);
  }
  return promised;
}

// The least that would let the gang go on. It has no batches if the gang does not wait.
Result<Need, Obstacle> least_need_of(const Cluster& cluster, Serial serial) {
  const Gang& gang = cluster.gangs().at(serial);
  if (gang.halted) return Need();
  if (gang.promised > 0) return fail(Obstacle(promised_to(cluster, gang)));
  if (gang.makes_pods && gang.unplaced() == 0 && gang.pods.empty() && gang.members.begun == 0)
    return fail(Obstacle(NoReplicas{}));
  if (!gang.makes_pods && gang.pods.empty())
    return fail(Obstacle(TooFewMembers{{}, std::max(gang.minimum, 1), 0}));
  Need need = PICKET_TRY(need_of(cluster, serial));
  if (need.batches.empty() && gang.leaving > 0) return fail(Obstacle(MembersLeaving{gang.leaving}));
  for (const auto& [name, role] : gang.roles) {
    if (!need.batches.empty() || gang.starting > 0 || gang.awaited_by(name).empty()) continue;
    if (!role.gated.empty() || gang.part_of(name).unplaced > 0)
      return fail(Obstacle(AwaitsRole{name, gang.awaited_by(name)}));
  }
  if (need.spare && !need.batches.empty()) {
    need.batches.resize(1);
    need.batches.front().count = 1;
  }
  return need;
}

}  // namespace

const std::optional<Obstacle>& Diagnoser::obstacle_to(Serial gang) {
  const auto [entry, added] = by_gang_.try_emplace(gang);
  if (added) entry->second = diagnose(gang);
  return entry->second;
}

std::optional<Obstacle> Diagnoser::diagnose(Serial serial) {
  const Result<Need, Obstacle> need = least_need_of(*cluster_, serial);
  if (!need) return need.error();
  if (need->batches.empty()) return std::nullopt;

  std::string key = need->shape();
  for (const Batch& batch : need->batches) key += '\n' + batch.role.text;
  const auto [entry, added] = by_shape_.try_emplace(std::move(key));
  for (const auto lack_of : kLacks) {
    if (added && !entry->second) entry->second = lack_of(*cluster_, *need);
  }
  if (added && !entry->second) entry->second = lack_by_reservation(*cluster_, *need);
  return entry->second ? entry->second : gang_ahead_of(serial);
}

std::optional<Obstacle> Diagnoser::gang_ahead_of(Serial gang) {
  const QueueName& queue = cluster_->gangs().at(gang).queue;
  if (!cluster_->ledger().queue(queue).terms.fifo) return std::nullopt;
  if (!first_in_queue_) {
    first_in_queue_.emplace();
    for (const Serial each : gangs_in_line(*cluster_))
      first_in_queue_->try_emplace(cluster_->gangs().at(each).queue, each);
  }
  const auto first = first_in_queue_->find(queue);
  if (first == first_in_queue_->end() || first->second == gang || need_of(*cluster_, first->second)->spare)
    return std::nullopt;
  return BehindInQueue{queue, ref_of(cluster_->records().at(first->second))};
}

std::vector<Obstacle> obstacles_to(const Cluster& cluster, Serial gang) {
  const Result<Need, Obstacle> need = least_need_of(cluster, gang);
  if (!need) return {need.error()};
  if (need->batches.empty()) return {};
  std::vector<Obstacle> obstacles;
  for (const auto lack_of : kLacks) {
    if (std::optional<Obstacle> obstacle = lack_of(cluster, *need)) obstacles.push_back(std::move(*obstacle));
  }
  std::optional<Obstacle> reserved = obstacles.empty() ? lack_by_reservation(cluster, *need) : std::nullopt;
  if (reserved) obstacles.push_back(std::move(*reserved));
  if (!obstacles.empty()) add_bars_to_eviction(cluster, gang, *need, obstacles);
  if (std::optional<Obstacle> ahead = Diagnoser(cluster).gang_ahead_of(gang))
    obstacles.push_back(std::move(*ahead));
  if (const Reservation* held = cluster.reservations.of(need->shape());
      held != nullptr && held->gang == gang) {
    Reserved own = reserved_by(cluster, *held);
    own.own = true;
    obstacles.emplace_back(std::move(own));
  }
  return obstacles;
}

}  // namespace picket::sched
