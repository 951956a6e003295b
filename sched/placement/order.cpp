#include "sched/placement/order.h"

#include <algorithm>

namespace picket::sched {

// In these two, priorities and `broken` change sides, since the greater goes first.
bool Turn::operator<(const Turn& other) const {
  return std::tie(spare, other.priority, other.broken, share, gang) <
         std::tie(other.spare, priority, broken, other.share, other.gang);
}

bool Place::operator<(const Place& other) const {
  return std::tie(turn.spare, other.queue.priority, queue.share, turn) <
         std::tie(other.turn.spare, queue.priority, other.queue.share, other.turn);
}

QueueTurn turn_of(const Ledger& ledger, const FairShares& shares, const QueueName& queue) {
  return {ledger.queue(queue).terms.priority, shares.share(ledger, queue)};
}

Turn turn_of(const Cluster& cluster, Serial serial, const Need& need) {
  const Gang& gang = cluster.gangs().at(serial);
  Turn turn{need.spare, need.rank.priority, need.broken, 0, serial};
  for (const auto& [each, held] : gang.held.shares()) {
    if (is_shared_out(cluster.ledger(), each))
      turn.share = std::max(turn.share, fraction_of(held, cluster.ledger().total()[each]));
  }
  return turn;
}

Place place_of(const Cluster& cluster, const FairShares& shares, Serial gang, const Need& need) {
  return {turn_of(cluster.ledger(), shares, need.queue), turn_of(cluster, gang, need)};
}

std::vector<Serial> gangs_in_line(const Cluster& cluster) {
  const FairShares shares(cluster.ledger());
  std::vector<Place> places;
  for (const auto& [serial, gang] : cluster.gangs()) {
    if (gang.promised > 0) continue;
    const Result<Need, Obstacle> need = need_of(cluster, serial);
    if (need && !need->batches.empty()) places.push_back(place_of(cluster, shares, serial, *need));
  }
  return in_order(std::move(places));
}

std::vector<Serial> in_order(std::vector<Place> places) {
  std::ranges::sort(places, std::less());
  std::vector<Serial> gangs(places.size());
  std::ranges::transform(places, gangs.begin(), [](const Place& place) { return place.turn.gang; });
  return gangs;
}

}  // namespace picket::sched
