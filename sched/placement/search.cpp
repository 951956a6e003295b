#include "sched/placement/search.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "sched/placement/fair_shares.h"
#include "sched/placement/queue_limits.h"
#include "sched/placement/skew.h"

namespace picket::sched {
namespace {

using BatchOrder = std::vector<std::size_t>;

constexpr int kReordersMax = 2;
constexpr std::int64_t kProbesMax = 4096;  // A probe is one look at one node.

double fraction_of_cluster(const Ledger& ledger, const Share& share) {
  const Amount total = ledger.total()[share.dimension];
  if (total < share.amount) return std::numeric_limits<double>::infinity();
  return fraction_of(share.amount, total);
}

// Pods with few nodes to choose from come first, then those that need a node each, and then the largest.
BatchOrder hardest_first(const Ledger& ledger, const std::vector<Batch>& batches) {
  BatchOrder order(batches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const Demand& demand = *batches[index].demand;
    return std::tuple(demand.node.empty(), demand.node_selector.empty() && !demand.rules.nodes.required,
                      !clash(demand, demand) && !demand.rules.limits_skew(),
                      -fraction_of_cluster(ledger, dominant_share(ledger, demand)), index);
  });
  return order;
}

Result<Plan, Trial::Unseated> seat_in_order(Trial& trial, const Need& need, Horizon horizon,
                                            const BatchOrder& order, bool evenly) {
  Plan plan(need.batches.size());
  for (const std::size_t index : order) {
    const Batch& batch = need.batches[index];
    std::int32_t left = batch.count;
    // Under a limit on skew, a pod that waits for one node lets more onto the idle room of others.
    for (std::int32_t awaited = 0;; awaited = 0) {
      left -= trial.seat_anywhere(*batch.demand, left, Horizon::kNow, plan[index], evenly);
      if (horizon == Horizon::kSoon)
        awaited = trial.seat_anywhere(*batch.demand, left, horizon, plan[index], evenly);
      left -= awaited;
      if (awaited == 0 || !batch.demand->rules.limits_skew()) break;
    }
    if (left > 0) return fail(Trial::Unseated{index, batch.count - left});
  }
  return plan;
}

// Tries every way to share each batch out among its nodes, for as long as its probes last.
class Backtracker {
 public:
  Backtracker(Trial& trial, const Need& need, Horizon horizon)
      : trial_(&trial), need_(&need), horizon_(horizon), nodes_(need.batches.size()), plan_(nodes_.size()) {}

  // The trial is as it was unless it succeeds.
  std::optional<Plan> run(const BatchOrder& order) {
    if (!find_nodes() || !is_enough_in_all() || !seat_rest(order)) return std::nullopt;
    return std::move(plan_);
  }

 private:
  // For each of a batch's nodes, how many of its pods that node and those after it have room for. Then zero.
  using Reach = std::vector<std::int64_t>;

  bool spend(std::size_t probes) { return (probes_left_ -= static_cast<std::int64_t>(probes)) >= 0; }

  // With as many nodes as the gang has pods, a batch is sure of enough that no other batch touches.
  bool find_nodes() {
    const std::int32_t enough = need_->size();
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Demand& demand = *need_->batches[i].demand;
      std::set<NodeName> seen;
      const auto note = [&](const NodeName& name) {
        if (trial_->room_on(name, demand, 1, horizon_) > 0 && seen.insert(name).second)
          nodes_[i].push_back(name);
        return std::ssize(seen) < std::min<std::int64_t>(enough, probes_left_);
      };
      trial_->offer_nodes(demand, Horizon::kNow, note);
      if (horizon_ == Horizon::kSoon) trial_->offer_nodes(demand, horizon_, note);
      if (seen.empty() || !spend(seen.size())) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_enough_in_all() const {
    std::set<NodeName> all;
    for (const auto& nodes : nodes_) all.insert(nodes.begin(), nodes.end());
    const Room wanted = request_of(*need_);
    return std::ranges::all_of(wanted.shares(), [&](const Share& share) {
      Amount free;
      for (const NodeName& name : all)
        free += std::max(trial_->free(name, share.dimension, horizon_), Amount());
      return share.amount <= free;
    });
  }

  [[nodiscard]] Reach reach_of(std::size_t index) const {
    const Batch& batch = need_->batches[index];
    Reach reach(nodes_[index].size() + 1);
    for (std::size_t i = nodes_[index].size(); i-- > 0;)
      reach[i] = reach[i + 1] + trial_->room_on(nodes_[index][i], *batch.demand, batch.count, horizon_);
    return reach;
  }

  // Goes on with the batch that has the least room to spare, and turns back as soon as any has too little.
  bool seat_rest(BatchOrder rest) {
    if (rest.empty()) return is_even();
    std::size_t next = 0;
    Reach tightest;
    for (const std::size_t index : rest) {
      if (!spend(nodes_[index].size())) return false;
      Reach reach = reach_of(index);
      const std::int32_t count = need_->batches[index].count;
      if (reach[0] < count) return false;
      if (!tightest.empty() && reach[0] * need_->batches[next].count >= tightest[0] * count) continue;
      next = index;
      tightest = std::move(reach);
    }
    std::erase(rest, next);
    return share_out(next, need_->batches[next].count, tightest, 0, rest);
  }

  bool share_out(std::size_t index, std::int64_t left, const Reach& reach, std::size_t from,
                 const BatchOrder& rest) {
    if (left == 0) return seat_rest(rest);
    const Demand& demand = *need_->batches[index].demand;
    for (std::size_t i = from; reach[i] >= left; ++i) {
      const NodeName& name = nodes_[index][i];
      auto count = static_cast<std::int32_t>(std::min(reach[i] - reach[i + 1], left));
      for (; count > 0 && count + reach[i + 1] >= left; --count) {
        if (!spend(1)) return false;
        trial_->put(name, demand, plan_[index][name] = count, horizon_);
        if (share_out(index, left - count, reach, i + 1, rest)) return true;
        trial_->put(name, demand, -count, horizon_);
        plan_[index].erase(name);
      }
    }
    return false;
  }

  // Skew is judged once the whole gang is seated, since a later pod can even it out.
  bool is_even() {
    for (std::size_t i = 0; i < plan_.size(); ++i) {
      const Demand& demand = *need_->batches[i].demand;
      if (!demand.rules.limits_skew()) continue;
      spend(trial_->ledger().nodes().size());
      const Skew skew(*trial_, demand);
      if (!std::ranges::all_of(plan_[i], [&](const auto& seat) { return skew.holds_on(seat.first); }))
        return false;
    }
    return true;
  }

  Trial* trial_;
  const Need* need_;
  Horizon horizon_;
  std::vector<std::vector<NodeName>> nodes_;  // By batch.
  Plan plan_;
  std::int64_t probes_left_ = kProbesMax;
};

// `trial` is without any of the gang, and is left so unless this succeeds.
std::optional<Plan> rearrange(Trial& trial, const Need& need, Horizon horizon, const BatchOrder& hardest,
                              std::size_t unseated) {
  const auto attempt = [&](const BatchOrder& order, bool evenly) {
    Trial copy = trial;
    Result<Plan, Trial::Unseated> plan = seat_in_order(copy, need, horizon, order, evenly);
    if (plan) trial = std::move(copy);
    return plan;
  };
  // The batch that did not fit was harder than it looked, so it goes first.
  BatchOrder order = hardest;
  for (int reorders = 0;; ++reorders) {
    // If it had the cluster to itself, no arrangement of the others can help.
    if (unseated == order.front() && !need.batches[unseated].demand->rules.limits_skew()) return std::nullopt;
    if (unseated == order.front() || reorders == kReordersMax) break;
    std::erase(order, unseated);
    order.insert(order.begin(), unseated);
    if (order == hardest) break;
    Result<Plan, Trial::Unseated> plan = attempt(order, false);
    if (plan) return std::move(*plan);
    unseated = plan.error().batch;
  }
  // An equal share of each batch on each node suits large gangs, which backtracking cannot get through.
  if (Result<Plan, Trial::Unseated> plan = attempt(hardest, true)) return std::move(*plan);
  return Backtracker(trial, need, horizon).run(hardest);
}

}  // namespace

const Share& dominant_share(const Ledger& ledger, const Demand& demand) {
  return *std::ranges::max_element(demand.request, {},
                                   [&](const Share& share) { return fraction_of_cluster(ledger, share); });
}

Result<Plan, Trial::Unseated> find_seats(Trial& trial, const Need& need, Horizon horizon) {
  const BatchOrder order = hardest_first(trial.ledger(), need.batches);
  if (order.size() <= 1) return seat_in_order(trial, need, horizon, order, false);
  Trial untouched = trial;
  Result<Plan, Trial::Unseated> greedy = seat_in_order(trial, need, horizon, order, false);
  if (greedy) return greedy;
  std::optional<Plan> plan = rearrange(untouched, need, horizon, order, greedy.error().batch);
  if (!plan) return greedy;
  trial = std::move(untouched);
  return std::move(*plan);
}

}  // namespace picket::sched
