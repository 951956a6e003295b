#include "sched/preempt/reclaim_protection.h"

#include <algorithm>

#include "sched/queue/queue_limits.h"

namespace picket::sched {
namespace {

bool is_wanted_elsewhere(const ResourceAccounts& accounts, const QueueName& own, Dimension dimension) {
  return std::ranges::any_of(accounts.queues(), [&](const auto& queue) {
    return queue.first != own && !queue.second.waiting[dimension].is_zero();
  });
}

bool has_work_left(const Cluster& cluster, Serial serial) {
  if (!cluster.has_gang(serial)) return false;
  const Gang& gang = cluster.gang(serial);
  return gang.members.ready > gang.members.succeeded || gang.leaving > 0 || gang.unplaced() > 0;
}

}  // namespace

void note_reclaimed(Cluster& cluster, const FairShares& shares, const Victim& victim) {
  const auto exceeds_share = [&](Dimension each) {
    return victim.freed_resources.in_queue[each] > shares.deserved(victim.queue)[each];
  };
  if (std::ranges::any_of(shares.dimensions(), exceeds_share))
    cluster.reservations.reclaim_protections.try_emplace(victim.gang);
}

void protect_from_reclaim_if_due(Cluster& cluster, const FairShares& shares, Serial gang,
                                 const GangRequest& request) {
  Reservations& reservations = cluster.reservations;
  if (request.elastic || reservations.protected_until(gang)) return;
  if (!reservations.reclaim_protections.contains(gang) &&
      (reservations.held.empty() || reservations.of(request.shape()) == nullptr))
    return;
  const ResourceAccounts& accounts = cluster.accounts();
  const ResourceVector requests = total_requests(request);
  const auto is_contended = [&](Dimension each) {
    return !requests[each].is_zero() && is_wanted_elsewhere(accounts, request.queue, each) &&
           accounts.queue(request.queue).used_soon(each) + requests[each] >
               shares.deserved(request.queue)[each];
  };
  if (std::ranges::none_of(shares.dimensions(), is_contended)) return;
  ReclaimProtection& protection = reservations.reclaim_protections[gang];
  protection.length = std::max(2 * protection.length, kFirstReclaimProtection);
  protection.until = cluster.now.boot + protection.length;
}

void end_reclaim_protections(Cluster& cluster, PendingQueue& pending) {
  std::map<Serial, ReclaimProtection>& reclaim_protections = cluster.reservations.reclaim_protections;
  for (auto& [gang, protection] : reclaim_protections) {
    if (protection.until.value_or(kNoKnownEnd) > cluster.now.boot) continue;
    protection.until.reset();
    pending.preemption_throttle.search_now(cluster.now.boot);
  }
  std::erase_if(reclaim_protections, [&](const auto& each) { return !has_work_left(cluster, each.first); });
}

}  // namespace picket::sched
