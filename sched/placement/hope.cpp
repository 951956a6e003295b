#include "sched/placement/hope.h"

#include <algorithm>

#include "sched/placement/pools.h"
#include "sched/placement/search.h"

namespace picket::sched {
namespace {

// It compares this many nodes more than the gang has pods, and looks further only if they will not do.
constexpr std::size_t kSpareNodesCompared = 8;
// This finds the fewest pods that must end to within a few in a hundred.
constexpr int kHalvingsMax = 6;

// The pods in a need's way, on nodes that could take some of it.
class Leavers {
 public:
  Leavers(const Cluster& cluster, const Need& need, Tenure ending)
      : cluster_(&cluster), need_(&need), ending_(ending) {}

  // Takes in nodes until it has that many: those with idle room first, then those where a pod ends soonest.
  // Returns whether there may be more.
  bool widen(std::size_t nodes) {
    const auto wants_more = [&](const NodeName& name) {
      consider(name);
      return nodes_.size() < nodes;
    };
    const Ledger& ledger = cluster_->ledger();
    const Ledger::Ranking& idle =
        ledger.ranking(dominant_share(ledger, *need_->batches.front().demand).dimension, Horizon::kNow);
    if (!std::all_of(idle.rbegin(), idle.rend(), [&](const auto& each) { return wants_more(each.second); }))
      return true;
    std::size_t looks = nodes;
    for (const auto& [at, pod] : cluster_->departures().ends()) {
      if (looks-- == 0) break;
      if (!wants_more(cluster_->records().pod(pod).spec.node)) return true;
    }
    for (std::size_t most = nodes;; most *= 8) {
      const std::vector<Serial> listed = cluster_->records().list(Kind::kNode, {}, most);
      for (const Serial node : listed) {
        if (!wants_more(NodeName(metadata_of(cluster_->records().at(node)).name.text))) return true;
      }
      if (listed.size() < most) return false;
    }
  }

  // As they can be expected to end. Of those with no limit the youngest come first: a pod that has run for
  // long is the likeliest to run for ever.
  std::span<const Departures::End> in_order() {
    std::ranges::sort(pods_, [](const auto& a, const auto& b) {
      return std::tie(a.first, b.second) < std::tie(b.first, a.second);
    });
    return pods_;
  }

 private:
  void consider(const NodeName& name) {
    const NodeAccount& node = cluster_->ledger().nodes().at(name);
    const auto offered = [&](const Share& share) {
      return share.amount <= node.allocatable[share.dimension];
    };
    const bool suits = std::ranges::any_of(need_->batches, [&](const Batch& batch) {
      return std::ranges::all_of(batch.demand->request, offered) && !misfit_of(name, node, *batch.demand);
    });
    if (suits && nodes_.insert(name).second)
      std::ranges::copy(ends_on(*cluster_, node, ending_), std::back_inserter(pods_));
  }

  const Cluster* cluster_;
  const Need* need_;
  Tenure ending_;
  std::set<NodeName> nodes_;
  std::vector<Departures::End> pods_;
};

std::optional<Plan> seat_without(const Cluster& cluster, Trial trial, const Need& need,
                                 std::span<const Departures::End> gone) {
  for (const auto& [at, pod] : gone)
    trial.vacate(charges_of(cluster.records().pod(pod)).node, cluster.demand(pod));
  Result<Plan, Trial::Unseated> plan = trial.seat(need, Horizon::kSoon);
  return plan ? std::optional(std::move(*plan)) : std::nullopt;
}

Hope hope_by(const auto& fits_after) {
  if (fits_after(Tenure::kEnds)) return Hope::kInTime;
  if (!fits_after(Tenure::kStuck)) return Hope::kNever;
  return fits_after(Tenure::kEndless) ? Hope::kBehindEndlessPods : Hope::kOnlyOnStuckRoom;
}

}  // namespace

Hope hope_at(const Cluster& cluster, const Need& need, Level level) {
  std::vector<Pool> pools = pools_of(cluster.ledger(), need);
  std::erase_if(pools, [&](const Pool& pool) { return pool.level != level; });
  return hope_by([&](Tenure ending) {
    return std::ranges::all_of(pools, [&](const Pool& pool) {
      const Room asked = asked_of(cluster.ledger(), need, pool);
      return std::ranges::all_of(left_after(cluster, need, pool, ending), [&](const Share& left) {
        return asked[left.dimension] <= std::max(left.amount, Amount());
      });
    });
  });
}

Hope hope_on_nodes(const Cluster& cluster, const Need& need) {
  const Trial start(cluster.ledger());
  return hope_by([&](Tenure ending) { return seat_in_time(cluster, start, need, ending).has_value(); });
}

std::optional<Plan> seat_in_time(const Cluster& cluster, const Trial& start, const Need& need,
                                 Tenure ending) {
  Leavers leavers(cluster, need, ending);
  std::span<const Departures::End> pods;
  std::optional<Plan> plan;
  for (std::size_t nodes = static_cast<std::size_t>(need.size()) + kSpareNodesCompared; !plan; nodes *= 4) {
    const bool more = leavers.widen(nodes);
    pods = leavers.in_order();
    plan = seat_without(cluster, start, need, pods);
    if (!plan && !more) return std::nullopt;
  }
  std::size_t too_few = 0;
  for (int halvings = 0; halvings < kHalvingsMax && too_few + 1 < pods.size(); ++halvings) {
    const std::size_t middle = (too_few + pods.size()) / 2;
    if (std::optional<Plan> sooner = seat_without(cluster, start, need, pods.first(middle))) {
      plan = std::move(sooner);
      pods = pods.first(middle);
    } else {
      too_few = middle;
    }
  }
  return plan;
}

}  // namespace picket::sched
