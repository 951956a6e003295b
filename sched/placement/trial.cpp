#include "sched/placement/trial.h"

#include <algorithm>

#include "sched/placement/search.h"
#include "sched/placement/skew.h"

namespace picket::sched {
namespace {

using Ranked = Ledger::Ranking::value_type;

// Goes up the ranking of the pod's dominant resource. Many nodes may have that and lack another, as idle GPUs
// on busy CPUs do. So it keeps step in the other rankings, and once one runs out, offers only the nodes in
// it.
void offer_fullest_first(const Ledger& ledger, const Demand& demand, const Share& dominant, Horizon horizon,
                         const auto& offer) {
  constexpr int kOffersAlone = 8;
  struct Cursor {
    Ledger::Ranking::const_iterator first;
    Ledger::Ranking::const_iterator at;
    Ledger::Ranking::const_iterator end;
  };
  const auto cursor_for = [&](const Share& share) {
    const Ledger::Ranking& ranking = ledger.ranking(share.dimension, horizon);
    const auto first = ranking.lower_bound({share.amount, {}});
    return Cursor{first, first, ranking.end()};
  };
  Cursor main = cursor_for(dominant);
  std::vector<Cursor> others;
  const auto is_spent = [](const Cursor& cursor) { return cursor.at == cursor.end; };
  for (int offers = 1; std::ranges::none_of(others, is_spent); ++offers) {
    if (is_spent(main) || !offer(*main.at++)) return;
    for (Cursor& cursor : others) ++cursor.at;
    for (const Share& share : demand.request) {
      if (offers == kOffersAlone && share.dimension != dominant.dimension)
        others.push_back(cursor_for(share));
    }
  }
  if (is_spent(main)) return;
  const Ledger::Ranking& ranking = ledger.ranking(dominant.dimension, horizon);
  const Cursor& scarce = *std::ranges::find_if(others, is_spent);
  std::vector<const Ranked*> rest;
  for (auto each = scarce.first; each != scarce.end; ++each) {
    const Ranked entry{ledger.nodes().at(each->second).free(dominant.dimension, horizon), each->second};
    if (entry < *main.at) continue;
    if (const auto listed = ranking.find(entry); listed != ranking.end()) rest.push_back(&*listed);
  }
  std::ranges::sort(rest, [](const Ranked* a, const Ranked* b) { return *a < *b; });
  std::ranges::find_if_not(rest, [&](const Ranked* entry) { return offer(*entry); });
}

}  // namespace

void Trial::give_back(const Promise& promise) {
  for (std::size_t i = 0; i < promise.plan.size(); ++i) {
    for (const auto& [node, count] : promise.plan[i]) {
      put(node, *promise.need.batches[i].demand, -count, Horizon::kSoon);
      given_back_.insert(node);
    }
  }
}

void Trial::vacate(const NodeName& name, const Demand& demand) {
  put(name, demand, -1, Horizon::kSoon);
  given_back_.insert(name);
}

void Trial::put(const NodeName& name, const Demand& demand, std::int32_t count, Horizon horizon) {
  Taken& taken = taken_[name];
  taken.soon.add(demand.request, count);
  if (horizon == Horizon::kNow) taken.now.add(demand.request, count);
  taken.neighbours.add(demand, {horizon == Horizon::kNow ? count : 0, count});
}

const Trial::Taken& Trial::taken_on(const NodeName& name) const {
  static const Taken nothing;
  const auto found = taken_.find(name);
  return found == taken_.end() ? nothing : found->second;
}

Amount Trial::free(const NodeAccount& node, const Taken& taken, Dimension dimension, Horizon horizon) {
  const Amount soon = node.future_idle(dimension) - taken.soon[dimension];
  return horizon == Horizon::kSoon ? soon : std::min(soon, node.idle(dimension) - taken.now[dimension]);
}

Amount Trial::free(const NodeName& name, Dimension dimension, Horizon horizon) const {
  return free(ledger_->nodes().at(name), taken_on(name), dimension, horizon);
}

Presence Trial::sum(const NodeAccount& node, const Taken& taken, const auto& weigh) {
  Presence sum;
  node.neighbours.sum_into(sum, weigh);
  taken.neighbours.sum_into(sum, weigh);
  return sum;
}

bool Trial::clashes_on(const NodeName& name, const Demand& demand, Horizon horizon) const {
  const NodeAccount& node = ledger_->nodes().at(name);
  const Taken& taken = taken_on(name);
  const bool may_clash = !demand.rules.ports.empty() || !demand.rules.apart.empty() ||
                         node.neighbours.has_wary() || taken.neighbours.has_wary();
  if (!may_clash) return false;
  const Presence rivals = sum(node, taken, [&](const Demand& other) { return clash(demand, other); });
  return rivals.soon > 0 || (horizon == Horizon::kNow && rivals.now > 0);
}

std::int64_t Trial::count_on(const NodeName& name, const PodMatcher& pods) const {
  const auto is_one = [&](const Demand& other) { return pods.matches(other.identity); };
  return sum(ledger_->nodes().at(name), taken_on(name), is_one).soon;
}

Dislike Trial::dislike(const NodeName& name, const Demand& demand) const {
  const NodeAccount& node = ledger_->nodes().at(name);
  const Taken& taken = taken_on(name);
  Dislike dislike = dislike_of(name, node, demand);
  if (demand.rules.is_wary() || node.neighbours.has_wary() || taken.neighbours.has_wary())
    dislike.weight += sum(node, taken, [&](const Demand& other) { return aversion(demand, other); }).soon;
  for (const Rules::Evenness& each : demand.rules.even) dislike.crowd += count_on(name, each.pods);
  if (demand.rules.spread && !demand.identity.gang.empty()) {
    const auto is_mate = [&](const Demand& other) {
      return other.identity.gang == demand.identity.gang &&
             other.identity.name_space == demand.identity.name_space;
    };
    dislike.crowd += sum(node, taken, is_mate).soon;
  }
  return dislike;
}

std::int32_t Trial::room_on(const NodeName& name, const Demand& demand, std::int32_t most,
                            Horizon horizon) const {
  const auto node = ledger_->nodes().find(name);
  if (node == ledger_->nodes().end()) return 0;
  const Taken& so_far = taken_on(name);
  std::int32_t count = most;
  for (const auto& [dimension, amount] : demand.request) {
    count = free(node->second, so_far, dimension, horizon).holds(amount, count);
  }
  if (count == 0 || misfit_of(name, node->second, demand) || clashes_on(name, demand, horizon)) return 0;
  return clash(demand, demand) ? 1 : count;
}

std::int32_t Trial::seat_on(const NodeName& name, const Demand& demand, std::int32_t most, Horizon horizon,
                            Seats& seats) {
  const std::int32_t count = room_on(name, demand, most, horizon);
  if (count == 0) return 0;
  put(name, demand, count, horizon);
  seats[name] += count;
  return count;
}

// Best fit: first come the nodes that have the least left of the pod's dominant resource.
void Trial::offer_nodes(const Demand& demand, Horizon horizon,
                        const std::function<bool(const NodeName&)>& visit) const {
  if (!demand.node.empty()) return void(visit(demand.node));
  const auto offer = [&](const NodeName& name) {
    return std::ranges::count(avoided_, name) > 0 || visit(name);
  };
  if (!std::ranges::all_of(given_back_, offer)) return;

  const auto offer_ranked = [&](const auto& entry) {
    return given_back_.contains(entry.second) || offer(entry.second);
  };
  const Share& dominant = dominant_share(*ledger_, demand);
  if (!demand.rules.spread) return offer_fullest_first(*ledger_, demand, dominant, horizon, offer_ranked);
  const Ledger::Ranking& ranking = ledger_->ranking(dominant.dimension, horizon);
  std::ranges::find_if_not(ranking.rbegin(),
                           std::reverse_iterator(ranking.lower_bound({dominant.amount, {}})), offer_ranked);
}

// A node that leaves nothing to wish for is taken as it comes, so most pods look at only a few. The other
// nodes are put by until all have been seen, and then taken by how little the pod dislikes them.
std::int32_t Trial::seat_anywhere(const Demand& demand, std::int32_t most, Horizon horizon, Seats& seats,
                                  bool evenly) {
  if (most == 0) return 0;
  using Choice = std::tuple<Dislike, std::size_t, const NodeName*>;  // With its turn among the offers.
  std::set<Choice> choices;
  std::set<Choice> too_crowded;
  Skew skew(*this, demand);
  std::int32_t left = most;
  const Rules& rules = demand.rules;
  const bool singly = evenly || rules.spread || !rules.even.empty() || !rules.rather_apart.empty();
  const auto take = [&](const NodeName& name) {
    const std::int32_t count = seat_on(name, demand, singly ? 1 : left, horizon, seats);
    left -= count;
    if (count > 0 && skew.add(name)) choices.merge(too_crowded);
    return count > 0;
  };
  const auto judge = [&](const NodeName& name) {
    Dislike verdict = dislike(name, demand);
    if (evenly && seats.contains(name)) verdict.crowd += seats.at(name);
    return verdict;
  };

  offer_nodes(demand, horizon, [&](const NodeName& name) {
    while (left > 0 && room_on(name, demand, 1, horizon) > 0) {
      const Dislike verdict = judge(name);
      if (verdict == Dislike() && skew.admits(name) && take(name)) continue;
      choices.emplace(verdict, choices.size(), &name);
      break;
    }
    return left > 0;
  });
  while (left > 0 && !choices.empty()) {
    const auto [verdict, turn, name] = choices.extract(choices.begin()).value();
    if (!skew.admits(*name)) {
      too_crowded.emplace(verdict, turn, name);
    } else if (take(*name)) {
      choices.emplace(judge(*name), turn, name);
    }
  }
  return most - left;
}

Result<Plan, Trial::Unseated> Trial::seat(const Need& need, Horizon horizon) {
  return find_seats(*this, need, horizon);
}

}  // namespace picket::sched
