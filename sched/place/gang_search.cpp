#include "sched/place/gang_search.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "sched/place/inter_pod_affinity.h"
#include "sched/place/topology_spread.h"

namespace picket::sched {
namespace {

using PodSetOrder = std::vector<std::size_t>;

constexpr int kReordersMax = 2;
constexpr std::int64_t kProbesMax = 4096;  // A probe is one look at one node.
constexpr std::int32_t kNodesForAffinity = 256;

double fraction_of_cluster(const ResourceAccounts& accounts, const ResourceAmount& item) {
  const Amount total = accounts.total()[item.dimension];
  if (total < item.amount) return std::numeric_limits<double>::infinity();
  return fraction_of(item.amount, total);
}

// Pods with few nodes to choose from come first, then those that need a node each, and then the largest. But
// a pod with required affinity comes after those that it may need.
PodSetOrder hardest_first(const ResourceAccounts& accounts, const std::vector<PodSetRequest>& pod_sets) {
  PodSetOrder order(pod_sets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const PodRequirements& requirements = *pod_sets[index].requirements;
    return std::tuple(!requirements.rules.affinity.empty(), requirements.node.empty(),
                      requirements.node_selector.empty() && !requirements.rules.nodes.required,
                      !conflicts(requirements, requirements) && !requirements.rules.limits_skew(),
                      -fraction_of_cluster(accounts, dominant_resource(accounts, requirements)), index);
  });
  return order;
}

Result<Plan, Trial::Failure> place_in_order(Trial& trial, const GangRequest& request, Horizon horizon,
                                            const PodSetOrder& order, bool evenly) {
  Plan plan(request.pod_sets.size());
  for (const std::size_t index : order) {
    const PodSetRequest& pod_set = request.pod_sets[index];
    std::int32_t left = pod_set.count;
    // Under a maxSkew or affinity, a pod that is promised one node lets more pods onto the idle resources of
    // others.
    for (std::int32_t awaited = 0;; awaited = 0) {
      left -= trial.place_anywhere(*pod_set.requirements, left, Horizon::kNow, plan[index], evenly);
      if (horizon == Horizon::kSoon)
        awaited = trial.place_anywhere(*pod_set.requirements, left, horizon, plan[index], evenly);
      left -= awaited;
      if (awaited == 0 || !pod_set.requirements->rules.depends_on_other_pods()) break;
    }
    if (left > 0) return fail(Trial::Failure{index, pod_set.count - left});
  }
  return plan;
}

// Tries every way to divide each pod set among its candidate nodes, up to kProbesMax probes.
class Backtracker {
 public:
  Backtracker(Trial& trial, const GangRequest& request, Horizon horizon)
      : trial_(&trial),
        request_(&request),
        horizon_(horizon),
        nodes_(request.pod_sets.size()),
        plan_(nodes_.size()) {}

  // Leaves the trial unchanged on failure.
  std::optional<Plan> run(const PodSetOrder& order) {
    if (!find_nodes() || !is_enough_in_all() || !place_rest(order)) return std::nullopt;
    return std::move(plan_);
  }

 private:
  // Element i is how many pods of a set fit on its candidate nodes from the i-th on. The last element is
  // zero.
  using Reach = std::vector<std::int64_t>;

  bool spend(std::size_t probes) { return (probes_left_ -= static_cast<std::int64_t>(probes)) >= 0; }

  // Lists each set's candidate nodes. As many as the gang has pods are enough, whatever the other sets take,
  // unless affinity rules some of those nodes out.
  bool find_nodes() {
    const std::int32_t enough =
        std::max(request_->size(), request_->has_required_affinity() ? kNodesForAffinity : 0);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const PodRequirements& requirements = *request_->pod_sets[i].requirements;
      std::set<NodeName> seen;
      const auto note = [&](const NodeName& name) {
        if (trial_->count_fitting(name, requirements, 1, horizon_) > 0 && seen.insert(name).second)
          nodes_[i].push_back(name);
        return std::ssize(seen) < std::min<std::int64_t>(enough, probes_left_);
      };
      trial_->visit_candidate_nodes(requirements, Horizon::kNow, note);
      if (horizon_ == Horizon::kSoon) trial_->visit_candidate_nodes(requirements, horizon_, note);
      if (seen.empty() || !spend(seen.size())) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_enough_in_all() const {
    std::set<NodeName> all;
    for (const auto& nodes : nodes_) all.insert(nodes.begin(), nodes.end());
    const ResourceVector wanted = total_requests(*request_);
    return std::ranges::all_of(wanted.nonzero(), [&](const ResourceAmount& item) {
      Amount free;
      for (const NodeName& name : all)
        free += std::max(trial_->free(name, item.dimension, horizon_), Amount());
      return item.amount <= free;
    });
  }

  [[nodiscard]] Reach reach_of(std::size_t index) const {
    const PodSetRequest& pod_set = request_->pod_sets[index];
    Reach reach(nodes_[index].size() + 1);
    for (std::size_t i = nodes_[index].size(); i-- > 0;)
      reach[i] = reach[i + 1] +
                 trial_->count_fitting(nodes_[index][i], *pod_set.requirements, pod_set.count, horizon_);
    return reach;
  }

  // Places the most constrained pod set next, and backtracks as soon as any set no longer fits.
  bool place_rest(PodSetOrder rest) {
    if (rest.empty()) return is_even() && has_affinity_met();
    std::size_t next = 0;
    Reach tightest;
    for (const std::size_t index : rest) {
      if (!spend(nodes_[index].size())) return false;
      Reach reach = reach_of(index);
      const std::int32_t count = request_->pod_sets[index].count;
      if (reach[0] < count) return false;
      if (!tightest.empty() && reach[0] * request_->pod_sets[next].count >= tightest[0] * count) continue;
      next = index;
      tightest = std::move(reach);
    }
    std::erase(rest, next);
    return share_out(next, request_->pod_sets[next].count, tightest, 0, rest);
  }

  bool share_out(std::size_t index, std::int64_t left, const Reach& reach, std::size_t from,
                 const PodSetOrder& rest) {
    if (left == 0) return place_rest(rest);
    const PodRequirements& requirements = *request_->pod_sets[index].requirements;
    for (std::size_t i = from; reach[i] >= left; ++i) {
      const NodeName& name = nodes_[index][i];
      auto count = static_cast<std::int32_t>(std::min(reach[i] - reach[i + 1], left));
      for (; count > 0 && count + reach[i + 1] >= left; --count) {
        if (!spend(1)) return false;
        trial_->put(name, requirements, plan_[index][name] = count, horizon_);
        if (share_out(index, left - count, reach, i + 1, rest)) return true;
        trial_->put(name, requirements, -count, horizon_);
        plan_[index].erase(name);
      }
    }
    return false;
  }

  // Skew is checked once the whole gang is placed, since a later pod can reduce it.
  bool is_even() {
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      const PodRequirements& requirements = *request_->pod_sets[i].requirements;
      if (!requirements.rules.limits_skew()) continue;
      spend(trial_->accounts().nodes().size());
      const TopologySpread skew(*trial_, requirements);
      if (!std::ranges::all_of(plan_[i], [&](const auto& place) { return skew.holds_on(place.first); }))
        return false;
    }
    return true;
  }

  bool has_affinity_met() {
    if (!request_->has_required_affinity()) return true;
    spend(trial_->accounts().nodes().size());
    return meets_affinity(*trial_, *request_, plan_);
  }

  Trial* trial_;
  const GangRequest* request_;
  Horizon horizon_;
  std::vector<std::vector<NodeName>> nodes_;  // Candidates, by pod set.
  Plan plan_;
  std::int64_t probes_left_ = kProbesMax;
};

// `trial` holds none of the gang's pods, and is left unchanged on failure.
std::optional<Plan> rearrange(Trial& trial, const GangRequest& request, Horizon horizon,
                              const PodSetOrder& hardest, std::size_t failed_set) {
  const auto attempt = [&](const PodSetOrder& order, bool evenly) {
    Trial copy = trial;
    Result<Plan, Trial::Failure> plan = place_in_order(copy, request, horizon, order, evenly);
    if (plan) trial = std::move(copy);
    return plan;
  };
  // The pod set that did not fit was harder to place than it looked, so it goes first.
  PodSetOrder order = hardest;
  for (int reorders = 0;; ++reorders) {
    // If the set failed with no other set placed, no arrangement of the others can help.
    if (failed_set == order.front() &&
        !request.pod_sets[failed_set].requirements->rules.depends_on_other_pods())
      return std::nullopt;
    if (failed_set == order.front() || reorders == kReordersMax) break;
    std::erase(order, failed_set);
    order.insert(order.begin(), failed_set);
    if (order == hardest) break;
    Result<Plan, Trial::Failure> plan = attempt(order, false);
    if (plan) return std::move(*plan);
    failed_set = plan.error().pod_set;
  }
  // Spreading each set evenly over the nodes suits gangs that are too large for backtracking.
  if (Result<Plan, Trial::Failure> plan = attempt(hardest, true)) return std::move(*plan);
  return Backtracker(trial, request, horizon).run(hardest);
}

}  // namespace

const ResourceAmount& dominant_resource(const ResourceAccounts& accounts,
                                        const PodRequirements& requirements) {
  return *std::ranges::max_element(requirements.requests, {}, [&](const ResourceAmount& item) {
    return fraction_of_cluster(accounts, item);
  });
}

Result<Plan, Trial::Failure> search_placement(Trial& trial, const GangRequest& request, Horizon horizon) {
  const PodSetOrder order = hardest_first(trial.accounts(), request.pod_sets);
  if (order.size() <= 1) return place_in_order(trial, request, horizon, order, false);
  Trial untouched = trial;
  Result<Plan, Trial::Failure> greedy = place_in_order(trial, request, horizon, order, false);
  if (greedy) return greedy;
  std::optional<Plan> plan = rearrange(untouched, request, horizon, order, greedy.error().pod_set);
  if (!plan) return greedy;
  trial = std::move(untouched);
  return std::move(*plan);
}

}  // namespace picket::sched
