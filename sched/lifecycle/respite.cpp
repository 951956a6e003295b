#include "sched/lifecycle/respite.h"

#include <algorithm>

#include "sched/placement/queue_limits.h"

namespace picket::sched {
namespace {

bool is_wanted_elsewhere(const Ledger& ledger, const QueueName& own, Dimension dimension) {
  return std::ranges::any_of(ledger.queues(), [&](const auto& queue) {
    return queue.first != own && !queue.second.waiting[dimension].is_zero();
  });
}

bool has_work_left(const Cluster& cluster, Serial serial) {
  const auto found = cluster.gangs().find(serial);
  if (found == cluster.gangs().end()) return false;
  const Gang& gang = found->second;
  return gang.members.ready > gang.members.succeeded || gang.leaving > 0 || gang.unplaced() > 0;
}

}  // namespace

void note_reclaimed(Cluster& cluster, const FairShares& shares, const Victim& victim) {
  const auto exceeds_share = [&](Dimension each) {
    return victim.relief.in_queue[each] > shares.deserved(victim.queue)[each];
  };
  if (std::ranges::any_of(shares.dimensions(), exceeds_share))
    cluster.reservations.respites.try_emplace(victim.gang);
}

void grant_respite_if_due(Cluster& cluster, const FairShares& shares, Serial gang, const Need& need) {
  Reservations& book = cluster.reservations;
  if (need.spare || book.respite_of(gang)) return;
  if (!book.respites.contains(gang) && (book.held.empty() || book.of(need.shape()) == nullptr)) return;
  const Ledger& ledger = cluster.ledger();
  const Room request = request_of(need);
  const auto is_contended = [&](Dimension each) {
    return !request[each].is_zero() && is_wanted_elsewhere(ledger, need.queue, each) &&
           ledger.queue(need.queue).used_soon(each) + request[each] > shares.deserved(need.queue)[each];
  };
  if (std::ranges::none_of(shares.dimensions(), is_contended)) return;
  Respite& respite = book.respites[gang];
  respite.length = std::max(2 * respite.length, kFirstRespite);
  respite.until = cluster.now.boot + respite.length;
}

void end_respites(Cluster& cluster, Line& line) {
  std::map<Serial, Respite>& respites = cluster.reservations.respites;
  for (auto& [gang, respite] : respites) {
    if (respite.until.value_or(kNoKnownEnd) > cluster.now.boot) continue;
    respite.until.reset();
    line.searches.hasten(cluster.now.boot);
  }
  std::erase_if(respites, [&](const auto& each) { return !has_work_left(cluster, each.first); });
}

}  // namespace picket::sched
