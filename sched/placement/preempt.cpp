#include "sched/placement/preempt.h"

#include <algorithm>

#include "sched/placement/entitlement.h"
#include "sched/placement/holds.h"
#include "sched/placement/pools.h"
#include "sched/placement/queue_limits.h"
#include "sched/placement/trial.h"

namespace picket::sched {
namespace {

// A search starts with about this many of the cheapest gangs, and looks further only if they will not do.
constexpr std::size_t kFirstLook = 128;
constexpr std::size_t kLookFurtherBy = 16;
// How often a search seats the whole gang again, to see whether it can spare one more victim.
constexpr int kReseatingsMax = 32;

std::vector<Victim> copies_of(const Victims::List& list) {
  std::vector<Victim> victims;
  for (const Victim* victim : list) victims.push_back(*victim);
  return victims;
}

// One search among some victims. It only proposes: Trial::seat() judges whether the gang fits.
class VictimSearch {
 public:
  VictimSearch(const Cluster& cluster, const Need& need, std::span<const NodeName> avoided,
               const Holds& holds, Victims& victims)
      : cluster_(cluster),
        ledger_(cluster.ledger()),
        need_(need),
        avoided_(avoided),
        holds_(holds),
        victims_(victims) {}

  // Limits come first, since what is evicted for them may leave room enough on the nodes.
  std::optional<Preemption> run(std::span<const Lack> over_limits) {
    victims_.gather(over_limits, victims_.all());
    if (!victims_.meet(over_limits)) return std::nullopt;
    while (true) {
      Trial trial = without_victims();
      const Result<Plan, Trial::Unseated> plan = trial.seat(need_, Horizon::kSoon);
      if (plan) {
        adopt(*plan, trial);
        break;
      }
      const Batch& batch = need_.batches[plan.error().batch];
      if (!make_room(trial, *batch.demand, batch.count - plan.error().fitted)) return std::nullopt;
    }
    Victims::List taken = victims_.taken();
    victims_.reprieve(taken, [&](const Victim& spared) {
      return victims_.meet(over_limits) && (plan_holds_without(spared) || reseat());
    });
    if (!respects_guarantees()) return std::nullopt;
    return Preemption{copies_of(taken), {need_, plan_, Horizon::kSoon}};
  }

 private:
  struct Offer {
    Victims::List victims;
    Cost cost;
  };

  Trial without_victims() {
    Trial trial(ledger_, avoided_);
    holds_.withhold_free_from(trial);
    vacated_.clear();
    vacate(trial, victims_.taken());
    return trial;
  }

  static std::set<NodeName> nodes_of(const Victims::List& victims) {
    std::set<NodeName> nodes;
    for (const Victim* victim : victims) {
      for (const auto& [node, here] : victim->on_nodes) nodes.insert(node);
    }
    return nodes;
  }

  void vacate(Trial& trial, const Victims::List& victims) {
    for (const Victim* victim : victims) {
      for (const auto& [node, here] : victim->on_nodes) {
        for (const Serial pod : here.pods) {
          if (vacated_.insert(pod).second) trial.vacate(node, cluster_.demand(pod));
        }
      }
    }
  }

  // Its pods there that hold a port of the demand's, or are to be kept apart from it.
  [[nodiscard]] std::vector<Serial> rivals_in(const Victim& victim, const NodeName& node,
                                              const Demand& demand) const {
    std::vector<Serial> rivals;
    std::ranges::copy_if(victim.on_nodes.at(node).pods, std::back_inserter(rivals),
                         [&](Serial pod) { return clash(demand, cluster_.demand(pod)); });
    return rivals;
  }

  // Returns whether that is all that clashes with it there.
  bool take_rivals(Trial& trial, const NodeName& node, const Demand& demand, Victims::List& taken) {
    if (!trial.clashes_on(node, demand, Horizon::kSoon)) return true;
    Victims::List here = victims_.by_node().at(node);
    std::ranges::stable_sort(here, {}, &Victim::cost);
    std::set<Serial> gone;
    for (Victim* victim : here) {
      std::vector<Serial> rivals = rivals_in(*victim, node, demand);
      std::erase_if(rivals, [&](Serial pod) { return gone.contains(pod) || vacated_.contains(pod); });
      if (rivals.empty() || !victims_.take(*victim)) continue;
      taken.push_back(victim);
      gone.insert(rivals.begin(), rivals.end());
    }
    for (const Serial pod : gone) trial.put(node, cluster_.demand(pod), -1, Horizon::kSoon);
    const bool clear = !trial.clashes_on(node, demand, Horizon::kSoon);
    for (const Serial pod : gone) trial.put(node, cluster_.demand(pod), 1, Horizon::kSoon);
    return clear;
  }

  // Takes what one more pod needs on this node, or nothing.
  std::optional<Offer> offer_on(Trial& trial, const NodeName& node, const Demand& demand,
                                std::int32_t wanted) {
    const Room freed = victims_.freed_on(node);
    std::vector<Lack> lacks;
    for (const auto& [dimension, amount] : demand.request) {
      const Amount missing = amount - trial.free(node, dimension, Horizon::kSoon);
      if (missing > Amount()) lacks.push_back({node, dimension, freed[dimension] + missing});
    }
    Victims::List taken;
    const bool clear = take_rivals(trial, node, demand, taken);
    if (clear)
      std::ranges::copy(victims_.gather(lacks, victims_.by_node().at(node)), std::back_inserter(taken));
    if (!clear || taken.empty() || !victims_.meet(lacks)) {
      victims_.put_back(taken);
      return std::nullopt;
    }
    victims_.reprieve(taken, [&](const Victim& spared) {
      return victims_.meet(lacks) && rivals_in(spared, node, demand).empty();
    });
    return Offer{taken, cost_of(taken, demand, wanted)};
  }

  // That of the dearest, with the pods and the size of them all, for each pod that they may make room for.
  static Cost cost_of(const Victims::List& victims, const Demand& demand, std::int32_t wanted) {
    Cost cost{victims.front()->cost.tier, 0, 0, victims.front()->cost.seniority};
    Room freed;
    for (const Victim* victim : victims) {
      cost.pods += victim->cost.pods;
      cost.size += victim->cost.size;
      freed.add(victim->relief.in_queue.shares(), 1);
    }
    for (const auto& [dimension, amount] : demand.request) {
      if (dimension != kPods) wanted = freed[dimension].holds(amount, wanted);
    }
    cost.pods /= std::max(wanted, 1);
    cost.size /= std::max(wanted, 1);
    return cost;
  }

  [[nodiscard]] bool could_take(const NodeName& name, const Demand& demand) const {
    const NodeAccount& node = ledger_.nodes().at(name);
    const auto fits = [&](const Share& share) { return share.amount <= node.allocatable[share.dimension]; };
    return std::ranges::all_of(demand.request, fits) && std::ranges::count(avoided_, name) == 0 &&
           !misfit_of(name, node, demand);
  }

  // Seats more pods, each where it costs least. An offer is made afresh before it is accepted.
  bool make_room(Trial& trial, const Demand& demand, std::int32_t wanted) {
    std::multimap<Cost, NodeName> offers;
    for (const auto& [node, here] : victims_.by_node()) {
      if (!could_take(node, demand)) continue;
      if (const std::optional<Offer> offer = offer_on(trial, node, demand, wanted)) {
        offers.emplace(offer->cost, node);
        victims_.put_back(offer->victims);
      }
    }
    Seats seats;
    while (wanted > 0 && !offers.empty()) {
      const auto first = offers.extract(offers.begin());
      const std::optional<Offer> offer = offer_on(trial, first.mapped(), demand, wanted);
      if (!offer) continue;
      offers.emplace(offer->cost, first.mapped());
      if (offer->cost > first.key()) {
        victims_.put_back(offer->victims);
        continue;
      }
      vacate(trial, offer->victims);
      for (const NodeName& node : nodes_of(offer->victims)) {
        if (could_take(node, demand)) wanted -= trial.seat_on(node, demand, wanted, Horizon::kSoon, seats);
      }
    }
    return wanted == 0;
  }

  // Notes how much of what is freed on each node the plan depends on.
  void adopt(const Plan& plan, const Trial& trial) {
    plan_ = plan;
    relied_on_.clear();
    for (std::size_t i = 0; i < plan.size(); ++i) {
      for (const auto& [node, count] : plan[i]) {
        const Room freed = victims_.freed_on(node);
        for (const auto& [dimension, amount] : need_.batches[i].demand->request) {
          const Amount left = trial.free(node, dimension, Horizon::kSoon);
          relied_on_[node].push_back({node, dimension, freed[dimension] - left});
        }
      }
    }
  }

  // Where guarantees come to more than there is, freeing what seemed to lack may not be enough.
  [[nodiscard]] bool respects_guarantees() const {
    QueueRelief relief;
    for (const auto& [queue, freed] : victims_.by_queue()) relief[queue] = freed.in_service;
    const Room request = request_of(need_);
    return std::ranges::all_of(
        left_in_queue(ledger_, need_.queue, QueueLimit::kGuarantees, Horizon::kSoon, relief),
        [&](const Share& left) { return request[left.dimension] <= std::max(left.amount, Amount()); });
  }

  [[nodiscard]] bool plan_holds_without(const Victim& spared) const {
    return std::ranges::all_of(spared.on_nodes, [&](const auto& here) {
      const auto relied = relied_on_.find(here.first);
      if (relied == relied_on_.end()) return true;
      const auto minds = [&](const Batch& batch) {
        return !batch.demand->rules.even.empty() || !rivals_in(spared, here.first, *batch.demand).empty();
      };
      return victims_.meet(relied->second) && std::ranges::none_of(need_.batches, minds);
    });
  }

  bool reseat() {
    if (++reseatings_ > kReseatingsMax) return false;
    Trial trial = without_victims();
    const Result<Plan, Trial::Unseated> plan = trial.seat(need_, Horizon::kSoon);
    if (plan) adopt(*plan, trial);
    return plan.has_value();
  }

  const Cluster& cluster_;
  const Ledger& ledger_;
  const Need& need_;
  std::span<const NodeName> avoided_;
  const Holds& holds_;
  Victims& victims_;
  std::set<Serial> vacated_;  // In the latest trial.
  Plan plan_;
  std::map<NodeName, std::vector<Lack>> relied_on_;
  int reseatings_ = 0;
};

// What must be freed in a need's pools, since what is left there is reserved.
void add_reserved(const Ledger& ledger, const Need& need, const Holds& holds, std::vector<Lack>& lacks) {
  if (holds.all().empty()) return;
  for (const Pool& pool : pools_of(ledger, need)) {
    Lack::Place place = Lack::Anywhere();
    if (pool.level == Level::kQuota) place = QuotaName{need.name_space, pool.quota};
    if (pool.level == Level::kQueue) place = need.queue;
    const Room asked = asked_of(ledger, need, pool);
    const Room withheld = holds.withheld_in(need, pool);
    for (const auto& [each, left] : left_in(ledger, need, pool, Horizon::kSoon)) {
      const Amount missing = asked[each] - std::max(left - withheld[each], Amount());
      if (!withheld[each].is_zero() && missing > Amount()) lacks.push_back({place, each, missing});
    }
  }
}

std::optional<Preemption> press(const Cluster& cluster, const Need& need, const Entitlement& entitlement,
                                std::span<const NodeName> avoided, std::int64_t& pods_weighed) {
  // A borrower gives up what it has reserved, as it would have to once it ran there.
  Holds holds(cluster, need, Horizon::kSoon);
  const bool takes_reserved = holds.drop_those_of(entitlement.borrowers());
  std::vector<Lack> over_limits = entitlement.over_limits();
  add_reserved(cluster.ledger(), need, holds, over_limits);
  for (std::size_t most = kFirstLook + static_cast<std::size_t>(need.size());; most *= kLookFurtherBy) {
    Victims victims(cluster, need.queue, std::bind_front(&Entitlement::allows, &entitlement));
    const bool has_all = entitlement.list_victims(most, victims);
    pods_weighed += victims.pods_weighed();
    auto preemption = VictimSearch(cluster, need, avoided, holds, victims).run(over_limits);
    // With no victim, something that eviction cannot move is in its way.
    if (preemption && preemption->victims.empty() && !takes_reserved) return std::nullopt;
    if (preemption || has_all) return preemption;
  }
}

}  // namespace

std::optional<Preemption> plan_preemption(const Cluster& cluster, const FairShares& shares, Serial gang,
                                          const Need& need, std::int64_t& pods_weighed) {
  const Setback* setback = setback_in(cluster.records().at(gang));
  for (const Entitlement& entitlement : Entitlement::all_of(cluster, shares, need)) {
    std::optional<Preemption> preemption;
    if (setback != nullptr) preemption = press(cluster, need, entitlement, setback->nodes, pods_weighed);
    if (!preemption) preemption = press(cluster, need, entitlement, {}, pods_weighed);
    if (preemption) return preemption;
  }
  return std::nullopt;
}

std::vector<Victim> plan_shrinking(const Cluster& cluster, const std::set<Holders::Holder>& gangs,
                                   std::vector<Lack> excess) {
  if (excess.empty()) return {};
  Victims victims(cluster, {}, [](const Victims&, const Victim&) { return true; });
  for (const Holders::Holder& holder : gangs) {
    if (cluster.gangs().at(holder.gang).makes_pods) victims.add_spares(holder.gang);
  }
  Victims::List taken = victims.gather(excess, victims.all());
  for (Lack& lack : excess) lack.amount = std::min(lack.amount, victims.freed(lack));
  victims.reprieve(taken, [&](const Victim&) { return victims.meet(excess); });
  return copies_of(taken);
}

}  // namespace picket::sched
