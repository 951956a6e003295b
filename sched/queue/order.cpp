#include "sched/queue/order.h"

#include <algorithm>

namespace picket::sched {

// In these two, priorities and `broken` change sides, since the greater goes first.
bool GangOrder::operator<(const GangOrder& other) const {
  return std::tie(elastic, other.priority, other.below_minimum, share, gang) <
         std::tie(other.elastic, priority, below_minimum, other.share, other.gang);
}

bool OrderKey::operator<(const OrderKey& other) const {
  return std::tie(turn.elastic, other.queue.priority, queue.share, turn) <
         std::tie(other.turn.elastic, queue.priority, other.queue.share, other.turn);
}

QueueOrder order_of(const ResourceAccounts& accounts, const FairShares& shares, const QueueName& queue) {
  return {accounts.queue(queue).terms.priority, shares.share(accounts, queue)};
}

GangOrder order_of(const Cluster& cluster, Serial serial, const GangRequest& request) {
  const Gang& gang = cluster.gangs().at(serial);
  GangOrder turn{request.elastic, request.rank.priority, request.below_minimum, 0, serial};
  for (const auto& [each, held] : gang.held.shares()) {
    if (is_shared_out(cluster.accounts(), each))
      turn.share = std::max(turn.share, fraction_of(held, cluster.accounts().total()[each]));
  }
  return turn;
}

OrderKey order_key_of(const Cluster& cluster, const FairShares& shares, Serial gang,
                      const GangRequest& request) {
  return {order_of(cluster.accounts(), shares, request.queue), order_of(cluster, gang, request)};
}

std::vector<Serial> pending_gangs_in_order(const Cluster& cluster) {
  const FairShares shares(cluster.accounts());
  std::vector<OrderKey> places;
  for (const auto& [serial, gang] : cluster.gangs()) {
    if (gang.promised > 0) continue;
    const Result<GangRequest, PendingReason> request = next_request_of(cluster, serial);
    if (request && !request->pod_sets.empty())
      places.push_back(order_key_of(cluster, shares, serial, *request));
  }
  return in_order(std::move(places));
}

std::vector<Serial> in_order(std::vector<OrderKey> places) {
  std::ranges::sort(places, std::less());
  std::vector<Serial> gangs(places.size());
  std::ranges::transform(places, gangs.begin(), [](const OrderKey& place) { return place.turn.gang; });
  return gangs;
}

}  // namespace picket::sched
