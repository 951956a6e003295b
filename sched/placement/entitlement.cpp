#include "sched/placement/entitlement.h"

#include <algorithm>

#include "sched/placement/queue_limits.h"
#include "sched/placement/quota.h"

namespace picket::sched {
namespace {

bool has_lesser_gangs(const Cluster& cluster, const Need& need) {
  const auto own = cluster.holders().by_queue().find(need.queue);
  return own != cluster.holders().by_queue().end() && own->second.all.begin()->priority < need.rank.priority;
}

// The other queues that have more than they deserve of something that is asked for, and would give it back.
std::vector<QueueName> borrowers_from(const Cluster& cluster, const FairShares& shares, const QueueName& own,
                                      const Room& request) {
  std::vector<QueueName> borrowers;
  for (const auto& [name, lists] : cluster.holders().by_queue()) {
    const QueueAccount& account = cluster.ledger().queue(name);
    if (name == own || !account.terms.reclaimable) continue;
    const Room& deserved = shares.deserved(name);
    const auto borrows = [&](Dimension each) {
      return !request[each].is_zero() && account.used_soon(each) > deserved[each];
    };
    if (std::ranges::any_of(shares.dimensions(), borrows)) borrowers.push_back(name);
  }
  return borrowers;
}

// How far a request would take a queue past what it deserves.
std::vector<Lack> over_deserved(const Ledger& ledger, const FairShares& shares, const QueueName& queue,
                                const Room& request) {
  std::vector<Lack> lacks;
  for (const Dimension each : shares.dimensions()) {
    const Amount over = ledger.queue(queue).used_soon(each) + request[each] - shares.deserved(queue)[each];
    if (!request[each].is_zero() && over > Amount()) lacks.push_back({queue, each, over});
  }
  return lacks;
}

std::vector<Lack> over_quotas(const Ledger& ledger, const Need& need) {
  std::vector<Lack> lacks;
  if (!need.charges_quota) return lacks;
  for (const auto& [name, quota] : ledger.name_space(need.name_space).quotas) {
    const Room charge = charge_to(quota, need.batches);
    for (const auto& [key, dimension, hard] : quota.bounds) {
      const Amount over = quota.used_soon(dimension) + charge[dimension] - hard.amount();
      if (!charge[dimension].is_zero() && over > Amount())
        lacks.push_back({QuotaName{need.name_space, name}, dimension, over});
    }
  }
  return lacks;
}

// Only the pods of its own namespace can make way in a need's quota.
bool has_victims_in_namespace(const Cluster& cluster, const Need& need,
                              std::span<const QueueName> borrowers) {
  return std::ranges::any_of(cluster.holders().by_queue(), [&](const auto& queue) {
    const auto here = queue.second.by_namespace.find(need.name_space);
    if (here == queue.second.by_namespace.end()) return false;
    return queue.first == need.queue ? here->second.begin()->priority < need.rank.priority
                                     : std::ranges::count(borrowers, queue.first) > 0;
  });
}

}  // namespace

std::vector<Entitlement> Entitlement::all_of(const Cluster& cluster, const FairShares& shares,
                                             const Need& need) {
  if (need.spare || need.rank.preemption == PreemptionPolicy::kNever) return {};
  const Ledger& ledger = cluster.ledger();
  Entitlement within_queue(cluster, shares, need);
  const Room& request = within_queue.request_;
  const bool preempts = has_lesser_gangs(cluster, need);
  const std::vector<Lack> over_share = over_deserved(ledger, shares, need.queue, request);
  if (!preempts && !over_share.empty()) return {};
  std::vector<QueueName> borrowers = borrowers_from(cluster, shares, need.queue, request);
  if (!preempts && borrowers.empty()) return {};

  within_queue.over_limits_ = over_quotas(ledger, need);
  if (!within_queue.over_limits_.empty() && !has_victims_in_namespace(cluster, need, borrowers)) return {};
  const std::optional<Obstacle> refusal = check_quota(ledger, need, Horizon::kSoon, false);
  if (refusal && !std::holds_alternative<OverQuota>(*refusal)) return {};
  within_queue.add_queue_limits();
  if (borrowers.empty()) return {within_queue};

  Entitlement across_queues = within_queue;
  across_queues.borrowers_ = std::move(borrowers);
  if (over_share.empty()) return {across_queues};
  // Only what its own queue gives up can bring it within its share.
  std::ranges::copy(over_share, std::back_inserter(across_queues.over_limits_));
  return {within_queue, across_queues};
}

Entitlement::Entitlement(const Cluster& cluster, const FairShares& shares, const Need& need)
    : cluster_(&cluster), shares_(&shares), need_(&need), request_(request_of(need)) {}

void Entitlement::add_queue_limits() {
  for (const auto& [limit, place] : {std::pair(QueueLimit::kCapability, Lack::Place(need_->queue)),
                                     std::pair(QueueLimit::kGuarantees, Lack::Place(Lack::Anywhere()))}) {
    for (const auto& [each, left] : left_in_queue(cluster_->ledger(), need_->queue, limit, Horizon::kSoon)) {
      if (!request_[each].is_zero() && request_[each] > left)
        over_limits_.push_back({place, each, request_[each] - left});
    }
  }
}

bool Entitlement::list_victims(std::size_t most, Victims& victims) const {
  bool has_all = true;
  std::set<Serial> listed;
  const auto list = [&](const Holders::Lists& lists, std::optional<Priority> below) {
    for (const std::set<Holders::Holder>* holders : {&lists.elastic, &lists.all}) {
      std::size_t count = 0;
      for (const auto& [priority, gang] : *holders) {
        if (below && priority >= *below) break;
        if (count++ == most) {
          has_all = false;
          break;
        }
        if (listed.insert(gang).second) victims.add_all(gang);
      }
    }
  };
  const std::map<QueueName, Holders::Lists>& by_queue = cluster_->holders().by_queue();
  for (const QueueName& queue : borrowers_) list(by_queue.at(queue), std::nullopt);
  if (const auto own = by_queue.find(need_->queue); own != by_queue.end())
    list(own->second, need_->rank.priority);
  return has_all;
}

bool Entitlement::is_within_stated_share(Dimension dimension) const {
  const QueueAccount& own = cluster_->ledger().queue(need_->queue);
  const Amount stated = std::max(amount_in(own.terms.guarantee, dimension).value_or(Amount()),
                                 amount_in(own.terms.deserved, dimension).value_or(Amount()));
  return own.used_soon(dimension) + request_[dimension] <= stated;
}

// A gang cannot be split, so the last victim may take its queue below its share, but not below its guarantee.
bool Entitlement::allows(const Victims& victims, const Victim& victim) const {
  if (victim.queue == need_->queue) return true;
  const auto came_as_spare = [&](Serial pod) {
    const std::optional<Start>& start = cluster_->records().pod(pod).status.start;
    return start && start->spare;
  };
  if (respite_against(*cluster_, victim.gang, need_->queue) &&
      !std::ranges::all_of(victim.pods, came_as_spare))
    return false;
  const QueueAccount& account = cluster_->ledger().queue(victim.queue);
  const auto left = [&](Dimension each) {
    return account.used_soon(each) - victims.freed({victim.queue, each});
  };
  const auto breaks = [&](const Share& guarantee) {
    const Amount loss = victims.frees(victim, guarantee.dimension);
    return !loss.is_zero() && left(guarantee.dimension) - loss < guarantee.amount;
  };
  // A share by weight does not justify the loss of work, unless the author or an admin has accepted that.
  const bool expendable = victim.restartable || victim.cost.tier.priority < need_->rank.priority;
  const auto holds_borrowed = [&](Dimension each) {
    return !request_[each].is_zero() && !victims.frees(victim, each).is_zero() &&
           left(each) > shares_->deserved(victim.queue)[each] && (expendable || is_within_stated_share(each));
  };
  return std::ranges::any_of(shares_->dimensions(), holds_borrowed) &&
         std::ranges::none_of(account.terms.guarantee, breaks);
}

std::optional<Instant> respite_against(const Cluster& cluster, Serial gang, const QueueName& queue) {
  const std::optional<Instant> until = cluster.reservations.respite_of(gang);
  const auto owner = until ? cluster.gangs().find(gang) : cluster.gangs().end();
  if (owner == cluster.gangs().end()) return std::nullopt;
  const Ledger& ledger = cluster.ledger();
  if (ledger.queue(queue).terms.priority > ledger.queue(owner->second.queue).terms.priority)
    return std::nullopt;
  return until;
}

std::vector<Lack> excess_in(const Cluster& cluster, const NamespaceName& name_space) {
  std::vector<Lack> excess;
  for (const auto& [name, quota] : cluster.ledger().name_space(name_space).quotas) {
    for (const auto& [key, dimension, hard] : quota.bounds) {
      const Amount over = quota.used[dimension] - quota.releasing[dimension] - hard.amount();
      if (over > Amount()) excess.push_back({QuotaName{name_space, name}, dimension, over});
    }
  }
  return excess;
}

std::vector<Lack> excess_in(const Cluster& cluster, const QueueName& queue) {
  const QueueAccount& account = cluster.ledger().queue(queue);
  std::vector<Lack> excess;
  for (const auto& [each, capability] : account.terms.capability) {
    Amount over = account.used[each] - account.releasing[each] - capability;
    if (over <= Amount()) continue;
    // Or each member that stuck would cost the job another.
    for (const Serial pod : cluster.ledger().stuck()) {
      if (cluster.records().pod(pod).status.queue == queue)
        over -= amount_in(cluster.demand(pod).request, each).value_or(Amount());
    }
    if (over > Amount()) excess.push_back({queue, each, over});
  }
  return excess;
}

}  // namespace picket::sched
