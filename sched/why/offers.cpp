#include "sched/why/offers.h"

#include <algorithm>

#include "base/text.h"
#include "sched/placement/objection.h"

namespace picket::sched {
namespace {

// A node, as far as it must be known to choose those that are worth listing.
struct Sounding {
  NodeName name;
  std::int32_t room_for = 0;
  std::optional<Objection> objection;
  Shares lacks;  // For one pod more.
  bool too_small = false;
  bool stuck = false;

  // What an operator can act on comes first, and then the nodes that come nearest to helping.
  [[nodiscard]] auto interest() const {
    return std::tuple(!stuck, -room_for, objection.has_value(), too_small, lacks.size(),
                      std::string_view(name.text));
  }
};

ResourceList amounts_in(const Ledger& ledger, const Shares& request, auto amount_of) {
  ResourceList amounts;
  for (const Share& share : request) {
    const ResourceName& name = ledger.dimensions.resource(share.dimension);
    if (share.dimension != kPods) amounts[name] = quantity_of(name, amount_of(share));
  }
  return amounts;
}

// The trial has seated as many of the batch as it could, so what the node lacks, it lacks for the next.
Sounding sound(const Trial& trial, const Objector& objector, const NodeName& name, const Batch& batch,
               std::int32_t seated) {
  const NodeAccount& node = trial.ledger().nodes().at(name);
  const Demand& demand = *batch.demand;
  Sounding sounding{name, seated, objector.objection_to(name)};
  if (!sounding.objection)
    sounding.room_for += trial.room_on(name, demand, batch.count - seated, Horizon::kNow);
  if (sounding.room_for == batch.count) return {name, batch.count};
  if (sounding.objection && sounding.objection->misfit < Misfit::kPort) return sounding;
  for (const Share& share : demand.request) {
    if (share.amount <= trial.free(name, share.dimension, Horizon::kNow)) continue;
    sounding.lacks.push_back(share);
    sounding.too_small |= node.allocatable[share.dimension] < share.amount;
    sounding.stuck |= !node.stuck[share.dimension].is_zero();
  }
  return sounding;
}

std::string obstacle_on(const Cluster& cluster, const Sounding& sounding) {
  const Ledger& ledger = cluster.ledger();
  if (sounding.objection) return sounding.objection->text();
  std::vector<std::string> lacking;
  for (const Share& share : sounding.lacks) {
    const bool never = ledger.nodes().at(sounding.name).allocatable[share.dimension] < share.amount;
    if (never == sounding.too_small) lacking.push_back(ledger.dimensions.resource(share.dimension).text);
  }
  if (lacking.empty()) return {};
  return (sounding.too_small ? "too small in " : "short of ") + join(lacking, ", ");
}

Occupants occupants_on(const Cluster& cluster, const Sounding& sounding) {
  if (sounding.too_small) return {};
  const NodeAccount& node = cluster.ledger().nodes().at(sounding.name);
  std::vector<std::tuple<bool, Amount, Serial>> ranked;
  for (const std::set<Serial>* pods : {&node.holders, &node.promised}) {
    for (const Serial pod : *pods) {
      const Shares& request = cluster.demand(pod).request;
      const auto held =
          std::ranges::find_first_of(request, sounding.lacks, {}, &Share::dimension, &Share::dimension);
      if (held != request.end())
        ranked.emplace_back(!cluster.ledger().stuck().contains(pod), Amount() - held->amount, pod);
    }
  }
  std::ranges::sort(ranked);
  Occupants occupants{.count = static_cast<std::int32_t>(ranked.size())};
  ranked.resize(std::min(ranked.size(), RoomHolders::kShown));
  for (const auto& [moving, less, pod] : ranked) occupants.first.push_back(occupant_of(cluster, pod));
  return occupants;
}

NodeOffer offer_of(const Cluster& cluster, const Sounding& sounding, const Demand& demand) {
  const Ledger& ledger = cluster.ledger();
  const NodeAccount& node = ledger.nodes().at(sounding.name);
  const auto free = [&](const Share& share) { return node.free(share.dimension, Horizon::kNow); };
  const auto allocatable = [&](const Share& share) { return node.allocatable[share.dimension]; };
  return {sounding.name,
          sounding.room_for,
          amounts_in(ledger, demand.request, free),
          amounts_in(ledger, demand.request, allocatable),
          obstacle_on(cluster, sounding),
          occupants_on(cluster, sounding)};
}

ResourceList requests_in(const Ledger& ledger, const Demand& demand) {
  return amounts_in(ledger, demand.request, [](const Share& share) { return share.amount; });
}

}  // namespace

Occupant occupant_of(const Cluster& cluster, Serial serial) {
  const Pod& pod = cluster.records().pod(serial);
  return {pod.metadata.name_space, pod.metadata.name, charges_of(pod).node, pod.status.task,
          requests_in(cluster.ledger(), cluster.demand(serial))};
}

TaskNeed survey_nodes(const Cluster& cluster, const Batch& batch, NodesListed listed) {
  const Ledger& ledger = cluster.ledger();
  TaskNeed need{batch.role, batch.count, requests_in(ledger, *batch.demand)};
  Trial trial(ledger);
  Seats seats;
  need.room_for = trial.seat_anywhere(*batch.demand, batch.count, Horizon::kNow, seats);
  const Objector objector(cluster, trial, *batch.demand, Horizon::kNow);
  std::vector<Sounding> soundings;
  for (const auto& [name, node] : ledger.nodes()) {
    Sounding& sounding = soundings.emplace_back(sound(trial, objector, name, batch, seats[name]));
    // If all of them fit, a node that takes its part is in nobody's way.
    if (need.room_for == batch.count && sounding.room_for > 0) sounding = {name, sounding.room_for};
  }
  std::ranges::sort(soundings, {}, &Sounding::interest);
  for (const Sounding& sounding : soundings) {
    if (listed == NodesListed::kAll || need.nodes.size() < kNodesListed) {
      need.nodes.push_back(offer_of(cluster, sounding, *batch.demand));
    } else {
      const std::string obstacle = obstacle_on(cluster, sounding);
      const bool fits = need.other_nodes.size() < kNodesListed || need.other_nodes.contains(obstacle);
      ++need.other_nodes[obstacle.empty() || sounding.room_for > 0 ? "has room"
                         : fits                                    ? obstacle
                                                                   : "other obstacles"];
    }
  }
  return need;
}

}  // namespace picket::sched
