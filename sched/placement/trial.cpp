#include "sched/placement/trial.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace picket::sched {
namespace {

double fraction_of_cluster(const Ledger& ledger, const Share& share) {
  const Amount total = ledger.total()[share.dimension];
  if (total < share.amount) return std::numeric_limits<double>::infinity();
  // In units where thousandths would saturate.
  const bool huge = total.milli() == INT64_MAX;
  return static_cast<double>(huge ? share.amount.units() : share.amount.milli()) /
         static_cast<double>(huge ? total.units() : total.milli());
}

// What a pod takes the largest fraction of.
const Share& dominant_share(const Ledger& ledger, const Demand& demand) {
  return *std::ranges::max_element(demand.request, {},
                                   [&](const Share& share) { return fraction_of_cluster(ledger, share); });
}

// Pods with few nodes to choose from come first, and then the largest.
std::vector<std::size_t> hardest_first(const Ledger& ledger, const std::vector<Batch>& batches) {
  std::vector<std::size_t> order(batches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const Demand& demand = *batches[index].demand;
    return std::tuple(demand.node.empty(), demand.node_selector.empty(),
                      -fraction_of_cluster(ledger, dominant_share(ledger, demand)), index);
  });
  return order;
}

}  // namespace

const Image* missing_image(const NodeAccount& node, const Demand& demand) {
  for (const Image& image : demand.images) {
    if (std::ranges::none_of(node.host_images, [&](const Image& host) { return host.covers(image); }))
      return &image;
  }
  return nullptr;
}

std::optional<Misfit> misfit_of(const NodeName& name, const NodeAccount& node, const Demand& demand) {
  if (!demand.node.empty() && demand.node != name) return Misfit::kOtherNode;
  for (const auto& [key, value] : demand.node_selector) {
    const auto label = node.labels.find(key);
    if (label == node.labels.end() || label->second != value) return Misfit::kLabels;
  }
  if (!node.ready) return Misfit::kNotReady;
  if (node.cordoned) return Misfit::kCordoned;
  if (missing_image(node, demand) != nullptr) return Misfit::kImage;
  return std::nullopt;
}

void Trial::give_back(const Promise& promise) {
  for (std::size_t i = 0; i < promise.plan.size(); ++i) {
    for (const auto& [node, count] : promise.plan[i]) {
      taken_[node].soon.add(promise.need.batches[i].demand->request, -count);
      given_back_.insert(node);
    }
  }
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

std::int32_t Trial::seat_on(const NodeName& name, const Demand& demand, std::int32_t most, Horizon horizon,
                            Seats& seats) {
  const auto node = ledger_->nodes().find(name);
  if (node == ledger_->nodes().end()) return 0;
  const Taken& so_far = taken_on(name);
  std::int32_t count = most;
  for (const auto& [dimension, amount] : demand.request) {
    count = free(node->second, so_far, dimension, horizon).holds(amount, count);
  }
  if (count == 0 || misfit_of(name, node->second, demand)) return 0;

  Taken& taken = taken_[name];
  taken.soon.add(demand.request, count);
  if (horizon == Horizon::kNow) taken.now.add(demand.request, count);
  seats[name] += count;
  return count;
}

// Best fit: it fills the nodes that have the least left of the pod's dominant resource.
std::int32_t Trial::seat_anywhere(const Demand& demand, std::int32_t most, Horizon horizon, Seats& seats) {
  if (!demand.lacks_command.empty()) return 0;
  if (!demand.node.empty()) return seat_on(demand.node, demand, most, horizon, seats);
  std::int32_t left = most;
  const auto visit = [&](const NodeName& name) {
    if (std::ranges::count(avoided_, name) == 0) left -= seat_on(name, demand, left, horizon, seats);
  };
  for (auto own = given_back_.begin(); left > 0 && own != given_back_.end(); ++own) visit(*own);
  const Share& dominant = dominant_share(*ledger_, demand);
  const Ledger::Ranking& ranking = ledger_->ranking(dominant.dimension, horizon);
  for (auto next = ranking.lower_bound({dominant.amount, {}}); left > 0 && next != ranking.end(); ++next) {
    visit(next->second);
  }
  return most - left;
}

Result<Plan, Trial::Unseated> Trial::seat(const Need& need, Horizon horizon) {
  Plan plan(need.batches.size());
  for (const std::size_t index : hardest_first(*ledger_, need.batches)) {
    const Batch& batch = need.batches[index];
    std::int32_t fitted = seat_anywhere(*batch.demand, batch.count, Horizon::kNow, plan[index]);
    if (horizon == Horizon::kSoon)
      fitted += seat_anywhere(*batch.demand, batch.count - fitted, horizon, plan[index]);
    if (fitted < batch.count) return fail(Unseated{index, fitted});
  }
  return plan;
}

}  // namespace picket::sched
