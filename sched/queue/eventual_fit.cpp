#include "sched/queue/eventual_fit.h"

#include <algorithm>

#include "sched/place/gang_search.h"
#include "sched/queue/shared_limits.h"

namespace picket::sched {
namespace {

// The search compares this many more nodes than the gang has pods, and widens only if those are not enough.
constexpr std::size_t kExtraNodesCompared = 8;
// Bisecting this often finds the fewest pods that must end, to within a few percent.
constexpr int kHalvingsMax = 6;

// The pods that are expected to end, on nodes that could take part of a request.
class EndingPods {
 public:
  EndingPods(const Cluster& cluster, const GangRequest& request, ExpectedLifetime ending)
      : cluster_(&cluster), request_(&request), ending_(ending) {}

  // Adds nodes up to that count: first those with idle resources, then those where a pod ends soonest.
  // Returns whether there may be more.
  bool widen(std::size_t nodes) {
    const auto wants_more = [&](const NodeName& name) {
      consider(name);
      return nodes_.size() < nodes;
    };
    const ResourceAccounts& accounts = cluster_->accounts();
    const ResourceAccounts::Ranking& idle = accounts.ranking(
        dominant_resource(accounts, *request_->pod_sets.front().requirements).dimension, Horizon::kNow);
    if (!std::all_of(idle.rbegin(), idle.rend(), [&](const auto& each) { return wants_more(each.second); }))
      return true;
    std::size_t looks = nodes;
    for (const auto& [at, pod] : cluster_->expected_ends().ends()) {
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

  // The pods by expected end. Among those with no run-time limit the youngest come first, since a pod that
  // has run for long is the likeliest to run for ever.
  std::span<const ExpectedEnds::End> in_order() {
    std::ranges::sort(pods_, [](const auto& a, const auto& b) {
      return std::tie(a.first, b.second) < std::tie(b.first, a.second);
    });
    return pods_;
  }

 private:
  void consider(const NodeName& name) {
    const NodeAccount& node = cluster_->accounts().nodes().at(name);
    const auto offered = [&](const ResourceAmount& item) {
      return item.amount <= node.allocatable[item.dimension];
    };
    const bool suits = std::ranges::any_of(request_->pod_sets, [&](const PodSetRequest& pod_set) {
      return std::ranges::all_of(pod_set.requirements->requests, offered) &&
             !failed_filter(name, node, *pod_set.requirements);
    });
    if (suits && nodes_.insert(name).second)
      std::ranges::copy(ends_on(*cluster_, node, ending_), std::back_inserter(pods_));
  }

  const Cluster* cluster_;
  const GangRequest* request_;
  ExpectedLifetime ending_;
  std::set<NodeName> nodes_;
  std::vector<ExpectedEnds::End> pods_;
};

std::optional<Plan> place_without(const Cluster& cluster, Trial trial, const GangRequest& request,
                                  std::span<const ExpectedEnds::End> gone) {
  for (const auto& [at, pod] : gone) {
    if (!request.requires_nearby(cluster.requirements(pod).identity))
      trial.vacate(charges_of(cluster.records().pod(pod)).node, cluster.requirements(pod));
  }
  Result<Plan, Trial::Failure> plan = trial.place(request, Horizon::kSoon);
  return plan ? std::optional(std::move(*plan)) : std::nullopt;
}

EventualFit eventual_fit_by(const auto& fits_after) {
  if (fits_after(ExpectedLifetime::kEnds)) return EventualFit::kWhenPodsEnd;
  if (!fits_after(ExpectedLifetime::kStuck)) return EventualFit::kNever;
  return fits_after(ExpectedLifetime::kEndless) ? EventualFit::kBehindEndlessPods
                                                : EventualFit::kOnlyOnStuckRoom;
}

}  // namespace

EventualFit eventual_fit_at(const Cluster& cluster, const GangRequest& request, LimitLevel level) {
  std::vector<SharedLimit> shared_limits = shared_limits_of(cluster.accounts(), request);
  std::erase_if(shared_limits, [&](const SharedLimit& shared_limit) { return shared_limit.level != level; });
  return eventual_fit_by([&](ExpectedLifetime ending) {
    return std::ranges::all_of(shared_limits, [&](const SharedLimit& shared_limit) {
      const ResourceVector asked = asked_of(cluster.accounts(), request, shared_limit);
      return std::ranges::all_of(left_after(cluster, request, shared_limit, ending),
                                 [&](const ResourceAmount& left) {
                                   return asked[left.dimension] <= std::max(left.amount, Amount());
                                 });
    });
  });
}

EventualFit eventual_fit_on_nodes(const Cluster& cluster, const GangRequest& request) {
  const Trial start(cluster.accounts());
  return eventual_fit_by(
      [&](ExpectedLifetime ending) { return place_after_ends(cluster, start, request, ending).has_value(); });
}

std::optional<Plan> place_after_ends(const Cluster& cluster, const Trial& start, const GangRequest& request,
                                     ExpectedLifetime ending) {
  EndingPods ending_pods(cluster, request, ending);
  std::span<const ExpectedEnds::End> pods;
  std::optional<Plan> plan;
  for (std::size_t nodes = static_cast<std::size_t>(request.size()) + kExtraNodesCompared; !plan;
       nodes *= 4) {
    const bool more = ending_pods.widen(nodes);
    pods = ending_pods.in_order();
    plan = place_without(cluster, start, request, pods);
    if (!plan && !more) return std::nullopt;
  }
  std::size_t too_few = 0;
  for (int halvings = 0; halvings < kHalvingsMax && too_few + 1 < pods.size(); ++halvings) {
    const std::size_t middle = (too_few + pods.size()) / 2;
    if (std::optional<Plan> sooner = place_without(cluster, start, request, pods.first(middle))) {
      plan = std::move(sooner);
      pods = pods.first(middle);
    } else {
      too_few = middle;
    }
  }
  return plan;
}

}  // namespace picket::sched
