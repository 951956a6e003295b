#include "sched/place/trial.h"

#include <algorithm>

#include "sched/place/gang_search.h"
#include "sched/place/inter_pod_affinity.h"
#include "sched/place/topology_spread.h"

namespace picket::sched {
namespace {

using Ranked = ResourceAccounts::Ranking::value_type;

// Walks the ranking of the pod's dominant resource. Many nodes may have that resource and lack another, such
// as idle GPUs beside busy CPUs. So the walk advances through the other resources' rankings in step, and once
// one of those ends, visits only the nodes in that ranking.
void visit_fullest_first(const ResourceAccounts& accounts, const PodRequirements& requirements,
                         const ResourceAmount& dominant, Horizon horizon, const auto& try_node) {
  constexpr int kTriesInOneRanking = 8;
  struct Cursor {
    ResourceAccounts::Ranking::const_iterator first;
    ResourceAccounts::Ranking::const_iterator at;
    ResourceAccounts::Ranking::const_iterator end;
  };
  const auto cursor_for = [&](const ResourceAmount& item) {
    const ResourceAccounts::Ranking& ranking = accounts.ranking(item.dimension, horizon);
    const auto first = ranking.lower_bound({item.amount, {}});
    return Cursor{first, first, ranking.end()};
  };
  Cursor main = cursor_for(dominant);
  std::vector<Cursor> others;
  const auto is_exhausted = [](const Cursor& cursor) { return cursor.at == cursor.end; };
  for (int tried = 1; std::ranges::none_of(others, is_exhausted); ++tried) {
    if (is_exhausted(main) || !try_node(*main.at++)) return;
    for (Cursor& cursor : others) ++cursor.at;
    for (const ResourceAmount& item : requirements.requests) {
      if (tried == kTriesInOneRanking && item.dimension != dominant.dimension)
        others.push_back(cursor_for(item));
    }
  }
  if (is_exhausted(main)) return;
  const ResourceAccounts::Ranking& ranking = accounts.ranking(dominant.dimension, horizon);
  const Cursor& scarce = *std::ranges::find_if(others, is_exhausted);
  std::vector<const Ranked*> rest;
  for (auto each = scarce.first; each != scarce.end; ++each) {
    const Ranked entry{accounts.nodes().at(each->second).free(dominant.dimension, horizon), each->second};
    if (entry < *main.at) continue;
    if (const auto listed = ranking.find(entry); listed != ranking.end()) rest.push_back(&*listed);
  }
  std::ranges::sort(rest, [](const Ranked* a, const Ranked* b) { return *a < *b; });
  std::ranges::find_if_not(rest, [&](const Ranked* entry) { return try_node(*entry); });
}

}  // namespace

void Trial::give_back(const Promise& promise) {
  for (std::size_t i = 0; i < promise.plan.size(); ++i) {
    for (const auto& [node, count] : promise.plan[i]) {
      put_unbound(node, *promise.request.pod_sets[i].requirements, -count);
      given_back_.insert(node);
    }
  }
}

void Trial::vacate(const NodeName& name, const PodRequirements& requirements) {
  put(name, requirements, -1, Horizon::kSoon);
  given_back_.insert(name);
}

void Trial::put(const NodeName& name, const PodRequirements& requirements, std::int32_t count,
                Horizon horizon) {
  Taken& taken = taken_[name];
  taken.soon.add(requirements.requests, count);
  if (horizon == Horizon::kNow) taken.now.add(requirements.requests, count);
  taken.node_pods.add(requirements, {horizon == Horizon::kNow ? count : 0, count});
}

void Trial::put_unbound(const NodeName& name, const PodRequirements& requirements, std::int32_t count) {
  put(name, requirements, count, Horizon::kSoon);
  taken_[name].unbound.add(requirements, {0, count});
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
  return free(accounts_->nodes().at(name), taken_on(name), dimension, horizon);
}

PodCount Trial::sum(const NodeAccount& node, const Taken& taken, const PodSketch& sketch, const auto& weigh) {
  PodCount sum;
  node.node_pods.sum_into(sum, sketch, weigh);
  taken.node_pods.sum_into(sum, sketch, weigh);
  return sum;
}

bool Trial::conflicts_on(const NodeName& name, const PodRequirements& requirements, Horizon horizon) const {
  const NodeAccount& node = accounts_->nodes().at(name);
  const Taken& taken = taken_on(name);
  const bool may_conflict = !requirements.rules.ports.empty() || !requirements.rules.anti_affinity.empty() ||
                            node.node_pods.any_has_anti_affinity() || taken.node_pods.any_has_anti_affinity();
  if (!may_conflict) return false;
  const PodCount conflicting = sum(node, taken, requirements.sketch, [&](const PodRequirements& other) {
    return conflicts(requirements, other);
  });
  return conflicting.soon > 0 || (horizon == Horizon::kNow && conflicting.now > 0);
}

std::int64_t Trial::count_on(const NodeName& name, const PodMatcher& pods) const {
  const auto is_one = [&](const PodRequirements& other) { return pods.matches(other.identity); };
  return sum(accounts_->nodes().at(name), taken_on(name), {.avoids = pods.sketch}, is_one).soon;
}

std::int64_t Trial::count_bound_on(const NodeName& name, const PodMatcher& pods) const {
  const auto is_one = [&](const PodRequirements& other) { return pods.matches(other.identity); };
  PodCount placed;
  PodCount unbound;
  taken_on(name).node_pods.sum_into(placed, {.avoids = pods.sketch}, is_one);
  taken_on(name).unbound.sum_into(unbound, {.avoids = pods.sketch}, is_one);
  return accounts_->nodes().at(name).node_pods.count_bound(pods) + placed.soon - unbound.soon;
}

NodePenalty Trial::penalty(const NodeName& name, const PodRequirements& requirements) const {
  const NodeAccount& node = accounts_->nodes().at(name);
  const Taken& taken = taken_on(name);
  NodePenalty penalty = node_penalty(name, node, requirements);
  penalty.missing_images = accounts_->images.count_missing(name, requirements.images, node.host_images);
  if (requirements.rules.has_anti_affinity() || node.node_pods.any_has_anti_affinity() ||
      taken.node_pods.any_has_anti_affinity())
    penalty.weight += sum(node, taken, requirements.sketch, [&](const PodRequirements& other) {
                        return anti_affinity_weight(requirements, other);
                      }).soon;
  for (const PlacementRules::SpreadConstraint& each : requirements.rules.spread_constraints)
    penalty.spread_pods += each.pods.is_by_node() ? count_on(name, each.pods) : 0;
  if (requirements.rules.spread && !requirements.identity.gang.empty()) {
    const auto is_same_gang = [&](const PodRequirements& other) {
      return other.identity.gang == requirements.identity.gang &&
             other.identity.name_space == requirements.identity.name_space;
    };
    PodSketch any_pod;
    any_pod.avoids.add_wildcard();
    penalty.spread_pods += sum(node, taken, any_pod, is_same_gang).soon;
  }
  return penalty;
}

std::int32_t Trial::count_fitting(const NodeName& name, const PodRequirements& requirements,
                                  std::int32_t most, Horizon horizon) const {
  const auto node = accounts_->nodes().find(name);
  if (node == accounts_->nodes().end()) return 0;
  if (horizon == Horizon::kNow && requirements.volumes.awaits_release) return 0;
  const Taken& so_far = taken_on(name);
  std::int32_t count = most;
  for (const auto& [dimension, amount] : requirements.requests) {
    count = free(node->second, so_far, dimension, horizon).holds(amount, count);
  }
  if (count == 0 || failed_filter(name, node->second, requirements) ||
      has_claim_elsewhere(name, requirements) || conflicts_on(name, requirements, horizon))
    return 0;
  return conflicts(requirements, requirements) ? 1 : count;
}

std::int32_t Trial::place_on(const NodeName& name, const PodRequirements& requirements, std::int32_t most,
                             Horizon horizon, PodsPerNode& per_node) {
  const std::int32_t count = count_fitting(name, requirements, most, horizon);
  if (count == 0) return 0;
  put(name, requirements, count, horizon);
  per_node[name] += count;
  if (!requirements.volumes.shared.empty()) claim_nodes_.emplace(requirements.volumes.shared, name);
  return count;
}

// Best fit: the nodes with the least left of the pod's dominant resource come first.
void Trial::visit_candidate_nodes(const PodRequirements& requirements, Horizon horizon,
                                  const std::function<bool(const NodeName&)>& visit) const {
  if (!requirements.node.empty()) return void(visit(requirements.node));
  for (const VolumeRules::Limit& limit : requirements.volumes.limits) {
    if (!limit.node.empty()) return void(accounts_->nodes().contains(limit.node) && visit(limit.node));
  }
  const auto try_node = [&](const NodeName& name) {
    return std::ranges::count(avoided_, name) > 0 || visit(name);
  };
  if (!std::ranges::all_of(given_back_, try_node)) return;

  const auto try_ranked = [&](const auto& entry) {
    return given_back_.contains(entry.second) || try_node(entry.second);
  };
  const ResourceAmount& dominant = dominant_resource(*accounts_, requirements);
  if (!requirements.rules.spread)
    return visit_fullest_first(*accounts_, requirements, dominant, horizon, try_ranked);
  const ResourceAccounts::Ranking& ranking = accounts_->ranking(dominant.dimension, horizon);
  std::ranges::find_if_not(ranking.rbegin(),
                           std::reverse_iterator(ranking.lower_bound({dominant.amount, {}})), try_ranked);
}

// A node with no penalty is used at once, so most pods visit only a few nodes. The others are set aside until
// all have been seen, and then used in order of penalty.
std::int32_t Trial::place_anywhere(const PodRequirements& requirements, std::int32_t most, Horizon horizon,
                                   PodsPerNode& per_node, bool evenly) {
  if (most == 0) return 0;
  using Choice = std::tuple<NodePenalty, std::size_t, const NodeName*>;  // The index breaks ties.
  std::set<Choice> choices;
  std::set<Choice> over_max_skew;
  TopologySpread skew(*this, requirements);
  InterPodAffinity affinity(*this, requirements);
  affinity.choose_first_domain(most);
  bool scores_changed = false;
  std::int32_t left = most;
  const PlacementRules& rules = requirements.rules;
  const bool one_at_a_time = evenly || rules.spread || !rules.spread_constraints.empty() ||
                             !rules.preferred_anti_affinity.empty() ||
                             !rules.preferred_domain_anti_affinity.empty();
  const auto take = [&](const NodeName& name) {
    const std::int32_t count = place_on(name, requirements, one_at_a_time ? 1 : left, horizon, per_node);
    left -= count;
    if (count > 0 && skew.add(name)) choices.merge(over_max_skew);
    if (count > 0 && affinity.add(name, count)) scores_changed = true;
    return count > 0;
  };
  const auto score_of = [&](const NodeName& name) {
    NodePenalty node_score = penalty(name, requirements);
    affinity.add_penalty(name, node_score);
    if (evenly && per_node.contains(name)) node_score.spread_pods += per_node.at(name);
    return node_score;
  };

  visit_candidate_nodes(requirements, horizon, [&](const NodeName& name) {
    while (left > 0 && affinity.admits(name) && count_fitting(name, requirements, 1, horizon) > 0) {
      const NodePenalty node_score = score_of(name);
      if (node_score == NodePenalty() && skew.admits(name) && take(name)) continue;
      choices.emplace(node_score, choices.size(), &name);
      break;
    }
    return left > 0;
  });
  while (left > 0 && !choices.empty()) {
    if (std::exchange(scores_changed, false)) {
      for (const auto& [old_score, turn, name] : std::exchange(choices, {}))
        choices.emplace(score_of(*name), turn, name);
    }
    const auto [node_score, turn, name] = choices.extract(choices.begin()).value();
    if (!affinity.admits(*name)) continue;
    if (!skew.admits(*name)) {
      over_max_skew.emplace(node_score, turn, name);
    } else if (take(*name)) {
      choices.emplace(score_of(*name), turn, name);
    }
  }
  return most - left;
}

bool Trial::has_claim_elsewhere(const NodeName& name, const PodRequirements& requirements) const {
  const auto chosen = claim_nodes_.find(requirements.volumes.shared);
  return chosen != claim_nodes_.end() && chosen->second != name;
}

void Trial::choose_claim_nodes(const GangRequest& request, Horizon horizon) {
  claim_nodes_.clear();
  std::map<ObjectName, std::vector<const PodSetRequest*>> by_claim;
  for (const PodSetRequest& pod_set : request.pod_sets) {
    if (const ObjectName& claim = pod_set.requirements->volumes.shared; !claim.empty())
      by_claim[claim].push_back(&pod_set);
  }
  if (by_claim.empty()) return;
  Trial so_far = *this;
  for (const auto& [claim, pod_sets] : by_claim) {
    const std::vector<const PodSetRequest*>& sharing = pod_sets;
    const PodRequirements& first = *sharing.front()->requirements;
    const auto fill = [&](Trial& trial, const NodeName& name) {
      PodsPerNode placed{{name, 0}};
      for (const PodSetRequest* each : sharing)
        trial.place_on(name, *each->requirements, each->count, horizon, placed);
      return placed.at(name);
    };
    const InterPodAffinity affinity(so_far, first);
    std::optional<std::tuple<bool, std::int32_t, NodePenalty>> best;
    NodeName chosen;
    const auto consider = [&](const NodeName& name) {
      Trial trial = so_far;
      const std::int32_t fitted = fill(trial, name);
      if (fitted == 0) return true;
      NodePenalty node_score = penalty(name, first);
      affinity.add_penalty(name, node_score);
      const std::tuple score(!affinity.admits(name), -fitted, node_score);
      if (!best || score < *best) std::tie(best, chosen) = std::pair(score, name);
      return true;
    };
    visit_candidate_nodes(first, Horizon::kNow, consider);
    if (horizon == Horizon::kSoon) visit_candidate_nodes(first, horizon, consider);
    // With no node for its pods beside the others, the claim goes to none, and the search fails.
    if (best) fill(so_far, chosen);
    if (best || !claim_nodes_.empty()) claim_nodes_[claim] = chosen;
  }
}

Result<Plan, Trial::Failure> Trial::place(const GangRequest& request, Horizon horizon) {
  choose_claim_nodes(request, horizon);
  return search_placement(*this, request, horizon);
}

}  // namespace picket::sched
