#include "sched/preempt/choose_victims.h"

#include <algorithm>

#include "sched/place/inter_pod_affinity.h"
#include "sched/place/trial.h"
#include "sched/preempt/preemption_scope.h"
#include "sched/queue/blocking_reservations.h"
#include "sched/queue/queue_limits.h"
#include "sched/queue/shared_limits.h"

namespace picket::sched {
namespace {

// A search starts with about this many of the cheapest gangs, and widens only if those are not enough.
constexpr std::size_t kFirstLook = 128;
constexpr std::size_t kLookFurtherBy = 16;
// How often a search places the whole gang again, to see whether one more victim can be reprieved.
constexpr int kPlacementRetriesMax = 32;

std::vector<Victim> copies_of(const VictimSet::List& list) {
  std::vector<Victim> victims;
  for (const Victim* victim : list) victims.push_back(*victim);
  return victims;
}

// One search among a set of candidates. The search only proposes: Trial::place() decides whether the gang
// fits.
class VictimSearch {
 public:
  VictimSearch(const Cluster& cluster, const GangRequest& request, std::span<const NodeName> avoided,
               const BlockingReservations& blocking, VictimSet& victims)
      : cluster_(cluster),
        accounts_(cluster.accounts()),
        request_(request),
        avoided_(avoided),
        blocking_(blocking),
        victims_(victims) {}

  // Quota and queue limits come first, since their victims may also free enough on the nodes.
  std::optional<Preemption> run(std::span<const Deficit> over_limits) {
    victims_.gather(over_limits, victims_.all());
    if (!victims_.covers(over_limits)) return std::nullopt;
    while (true) {
      Trial trial = without_victims();
      const Result<Plan, Trial::Failure> plan = trial.place(request_, Horizon::kSoon);
      if (plan) {
        adopt(*plan, trial);
        break;
      }
      const PodSetRequest& pod_set = request_.pod_sets[plan.error().pod_set];
      if (!make_room(trial, *pod_set.requirements, pod_set.count - plan.error().fitted)) return std::nullopt;
    }
    VictimSet::List taken = victims_.taken();
    victims_.reprieve(taken, [&](const Victim& spared) {
      return victims_.covers(over_limits) && (plan_holds_without(spared) || place_again());
    });
    if (!respects_guarantees()) return std::nullopt;
    return Preemption{copies_of(taken), {request_, plan_, Horizon::kSoon}};
  }

 private:
  struct NodeVictims {
    VictimSet::List victims;
    EvictionCost cost;
  };

  Trial without_victims() {
    Trial trial(accounts_, avoided_);
    blocking_.withhold_free_from(trial);
    vacated_.clear();
    vacate(trial, victims_.taken());
    return trial;
  }

  static std::set<NodeName> nodes_of(const VictimSet::List& victims) {
    std::set<NodeName> nodes;
    for (const Victim* victim : victims) {
      for (const auto& [node, here] : victim->on_nodes) nodes.insert(node);
    }
    return nodes;
  }

  void vacate(Trial& trial, const VictimSet::List& victims) {
    for (const Victim* victim : victims) {
      for (const auto& [node, here] : victim->on_nodes) {
        for (const Serial pod : here.pods) {
          if (vacated_.insert(pod).second) trial.vacate(node, cluster_.requirements(pod));
        }
      }
    }
  }

  // The victim's pods on this node that conflict with the pod, by a host port or anti-affinity.
  [[nodiscard]] std::vector<Serial> conflicting_pods(const Victim& victim, const NodeName& node,
                                                     const PodRequirements& requirements) const {
    std::vector<Serial> conflicting;
    std::ranges::copy_if(victim.on_nodes.at(node).pods, std::back_inserter(conflicting),
                         [&](Serial pod) { return conflicts(requirements, cluster_.requirements(pod)); });
    return conflicting;
  }

  // Takes the node's conflicting pods as victims. Returns whether no conflict remains.
  bool take_conflicting(Trial& trial, const NodeName& node, const PodRequirements& requirements,
                        VictimSet::List& taken) {
    if (!trial.conflicts_on(node, requirements, Horizon::kSoon)) return true;
    VictimSet::List here = victims_.by_node().at(node);
    std::ranges::stable_sort(here, {}, &Victim::cost);
    std::set<Serial> gone;
    for (Victim* victim : here) {
      std::vector<Serial> conflicting = conflicting_pods(*victim, node, requirements);
      std::erase_if(conflicting, [&](Serial pod) { return gone.contains(pod) || vacated_.contains(pod); });
      if (conflicting.empty() || !victims_.take(*victim)) continue;
      taken.push_back(victim);
      gone.insert(conflicting.begin(), conflicting.end());
    }
    for (const Serial pod : gone) trial.put(node, cluster_.requirements(pod), -1, Horizon::kSoon);
    const bool clear = !trial.conflicts_on(node, requirements, Horizon::kSoon);
    for (const Serial pod : gone) trial.put(node, cluster_.requirements(pod), 1, Horizon::kSoon);
    return clear;
  }

  // Takes the victims that let one more pod fit on this node, or takes nothing.
  std::optional<NodeVictims> victims_on(Trial& trial, const NodeName& node,
                                        const PodRequirements& requirements, std::int32_t wanted) {
    const ResourceVector freed = victims_.freed_on(node);
    std::vector<Deficit> deficits;
    for (const auto& [dimension, amount] : requirements.requests) {
      const Amount missing = amount - trial.free(node, dimension, Horizon::kSoon);
      if (missing > Amount()) deficits.push_back({node, dimension, freed[dimension] + missing});
    }
    VictimSet::List taken;
    const bool clear = take_conflicting(trial, node, requirements, taken);
    if (clear)
      std::ranges::copy(victims_.gather(deficits, victims_.by_node().at(node)), std::back_inserter(taken));
    if (!clear || taken.empty() || !victims_.covers(deficits)) {
      victims_.put_back(taken);
      return std::nullopt;
    }
    victims_.reprieve(taken, [&](const Victim& spared) {
      return victims_.covers(deficits) && conflicting_pods(spared, node, requirements).empty();
    });
    return NodeVictims{taken, cost_of(taken, requirements, wanted)};
  }

  // The costliest victim's tier, with all victims' pods and size divided by the number of pods they may let
  // in.
  static EvictionCost cost_of(const VictimSet::List& victims, const PodRequirements& requirements,
                              std::int32_t wanted) {
    EvictionCost cost{victims.front()->cost.tier, 0, 0, victims.front()->cost.seniority};
    ResourceVector freed;
    for (const Victim* victim : victims) {
      cost.pods += victim->cost.pods;
      cost.size += victim->cost.size;
      freed.add(victim->freed_resources.in_queue.nonzero(), 1);
    }
    for (const auto& [dimension, amount] : requirements.requests) {
      if (dimension != kPods) wanted = freed[dimension].holds(amount, wanted);
    }
    cost.pods /= std::max(wanted, 1);
    cost.size /= std::max(wanted, 1);
    return cost;
  }

  [[nodiscard]] bool could_take(const NodeName& name, const PodRequirements& requirements) const {
    const NodeAccount& node = accounts_.nodes().at(name);
    const auto fits = [&](const ResourceAmount& item) {
      return item.amount <= node.allocatable[item.dimension];
    };
    return std::ranges::all_of(requirements.requests, fits) && std::ranges::count(avoided_, name) == 0 &&
           !failed_filter(name, node, requirements);
  }

  // Places `wanted` more pods, each on the node whose victims cost least. Costs are recomputed before use.
  bool make_room(Trial& trial, const PodRequirements& requirements, std::int32_t wanted) {
    std::multimap<EvictionCost, NodeName> options;
    const InterPodAffinity affinity(trial, requirements);
    for (const auto& [node, here] : victims_.by_node()) {
      if (!could_take(node, requirements) || !affinity.admits(node)) continue;
      if (const std::optional<NodeVictims> option = victims_on(trial, node, requirements, wanted)) {
        options.emplace(option->cost, node);
        victims_.put_back(option->victims);
      }
    }
    PodsPerNode per_node;
    while (wanted > 0 && !options.empty()) {
      const auto first = options.extract(options.begin());
      const std::optional<NodeVictims> option = victims_on(trial, first.mapped(), requirements, wanted);
      if (!option) continue;
      options.emplace(option->cost, first.mapped());
      if (option->cost > first.key()) {
        victims_.put_back(option->victims);
        continue;
      }
      vacate(trial, option->victims);
      for (const NodeName& node : nodes_of(option->victims)) {
        if (could_take(node, requirements) && affinity.admits(node))
          wanted -= trial.place_on(node, requirements, wanted, Horizon::kSoon, per_node);
      }
    }
    return wanted == 0;
  }

  // Keeps the plan, and notes how much of what the victims free on each node it depends on.
  void adopt(const Plan& plan, const Trial& trial) {
    plan_ = plan;
    relied_on_.clear();
    for (std::size_t i = 0; i < plan.size(); ++i) {
      for (const auto& [node, count] : plan[i]) {
        const ResourceVector freed = victims_.freed_on(node);
        for (const auto& [dimension, amount] : request_.pod_sets[i].requirements->requests) {
          const Amount left = trial.free(node, dimension, Horizon::kSoon);
          relied_on_[node].push_back({node, dimension, freed[dimension] - left});
        }
      }
    }
  }

  // If guarantees exceed the cluster, covering the computed deficit may not be enough.
  [[nodiscard]] bool respects_guarantees() const {
    QueueExclusions freed_resources;
    for (const auto& [queue, freed] : victims_.by_queue()) freed_resources[queue] = freed.in_service;
    const ResourceVector requests = total_requests(request_);
    return std::ranges::all_of(
        left_in_queue(accounts_, request_.queue, QueueLimit::kGuarantees, Horizon::kSoon, freed_resources),
        [&](const ResourceAmount& left) {
          return requests[left.dimension] <= std::max(left.amount, Amount());
        });
  }

  [[nodiscard]] bool plan_holds_without(const Victim& spared) const {
    if (request_.has_required_affinity()) return false;  // A pod on any node can matter.
    return std::ranges::all_of(spared.on_nodes, [&](const auto& here) {
      const auto relied = relied_on_.find(here.first);
      if (relied == relied_on_.end()) return true;
      const auto is_affected = [&](const PodSetRequest& pod_set) {
        return !pod_set.requirements->rules.spread_constraints.empty() ||
               !conflicting_pods(spared, here.first, *pod_set.requirements).empty();
      };
      return victims_.covers(relied->second) && std::ranges::none_of(request_.pod_sets, is_affected);
    });
  }

  bool place_again() {
    if (++retries_ > kPlacementRetriesMax) return false;
    Trial trial = without_victims();
    const Result<Plan, Trial::Failure> plan = trial.place(request_, Horizon::kSoon);
    if (plan) adopt(*plan, trial);
    return plan.has_value();
  }

  const Cluster& cluster_;
  const ResourceAccounts& accounts_;
  const GangRequest& request_;
  std::span<const NodeName> avoided_;
  const BlockingReservations& blocking_;
  VictimSet& victims_;
  std::set<Serial> vacated_;  // The pods removed from the latest trial.
  Plan plan_;
  std::map<NodeName, std::vector<Deficit>> relied_on_;
  int retries_ = 0;
};

// Adds what must be freed under the request's limits because what is left there is reserved.
void add_reserved(const ResourceAccounts& accounts, const GangRequest& request,
                  const BlockingReservations& blocking, std::vector<Deficit>& deficits) {
  if (blocking.all().empty()) return;
  for (const SharedLimit& shared_limit : shared_limits_of(accounts, request)) {
    Deficit::Scope where = Deficit::Anywhere();
    if (shared_limit.level == LimitLevel::kQuota) where = QuotaName{request.name_space, shared_limit.quota};
    if (shared_limit.level == LimitLevel::kQueue) where = request.queue;
    const ResourceVector asked = asked_of(accounts, request, shared_limit);
    const ResourceVector withheld = blocking.withheld_in(request, shared_limit);
    for (const auto& [each, left] : left_in(accounts, request, shared_limit, Horizon::kSoon)) {
      const Amount missing = asked[each] - std::max(left - withheld[each], Amount());
      if (!withheld[each].is_zero() && missing > Amount()) deficits.push_back({where, each, missing});
    }
  }
}

std::optional<Preemption> search_in_scope(const Cluster& cluster, const GangRequest& request,
                                          const PreemptionScope& scope, std::span<const NodeName> avoided,
                                          std::int64_t& pods_examined) {
  // A borrowing queue loses its reservations, since its pods would be reclaimed as soon as they ran.
  BlockingReservations blocking(cluster, request, Horizon::kSoon);
  const bool takes_reserved = blocking.drop_those_of(scope.borrowers());
  std::vector<Deficit> over_limits = scope.over_limits();
  add_reserved(cluster.accounts(), request, blocking, over_limits);
  const auto is_needed = [&](Serial pod) {
    return request.requires_nearby(cluster.requirements(pod).identity);
  };
  const auto may_evict = [&](const VictimSet& victims, const Victim& victim) {
    return scope.allows(victims, victim) &&
           (!request.has_required_affinity() || std::ranges::none_of(victim.pods, is_needed));
  };
  for (std::size_t most = kFirstLook + static_cast<std::size_t>(request.size());; most *= kLookFurtherBy) {
    VictimSet victims(cluster, request.queue, may_evict);
    const bool has_all = scope.list_victims(most, victims);
    pods_examined += victims.pods_examined();
    auto preemption = VictimSearch(cluster, request, avoided, blocking, victims).run(over_limits);
    // With no victims, the gang is blocked by something that eviction cannot change.
    if (preemption && preemption->victims.empty() && !takes_reserved) return std::nullopt;
    if (preemption || has_all) return preemption;
  }
}

}  // namespace

std::optional<Preemption> plan_preemption(const Cluster& cluster, const FairShares& shares, Serial gang,
                                          const GangRequest& request, std::int64_t& pods_examined) {
  const StartBackoff* start_backoff = start_backoff_in(cluster.records().at(gang));
  for (const PreemptionScope& scope : PreemptionScope::all_of(cluster, shares, request)) {
    std::optional<Preemption> preemption;
    if (start_backoff != nullptr)
      preemption = search_in_scope(cluster, request, scope, start_backoff->nodes, pods_examined);
    if (!preemption) preemption = search_in_scope(cluster, request, scope, {}, pods_examined);
    if (preemption) return preemption;
  }
  return std::nullopt;
}

std::vector<Victim> plan_shrinking(const Cluster& cluster,
                                   const std::set<PreemptionCandidates::Candidate>& gangs,
                                   std::vector<Deficit> excess) {
  if (excess.empty()) return {};
  VictimSet victims(cluster, {}, [](const VictimSet&, const Victim&) { return true; });
  for (const PreemptionCandidates::Candidate& holder : gangs) {
    if (cluster.gang(holder.gang).makes_pods) victims.add_elastic_pods(holder.gang);
  }
  VictimSet::List taken = victims.gather(excess, victims.all());
  for (Deficit& deficit : excess) deficit.amount = std::min(deficit.amount, victims.freed(deficit));
  victims.reprieve(taken, [&](const Victim&) { return victims.covers(excess); });
  return copies_of(taken);
}

}  // namespace picket::sched
