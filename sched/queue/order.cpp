#include "sched/queue/order.h"

#include <algorithm>

namespace picket::sched {

// In both comparisons, priorities and `below_minimum` swap sides, since the greater goes first.
bool GangOrder::operator<(const GangOrder& other) const {
  return std::tie(elastic, other.priority, other.below_minimum, share, gang) <
         std::tie(other.elastic, priority, below_minimum, other.share, other.gang);
}

bool OrderKey::operator<(const OrderKey& other) const {
  return std::tie(order.elastic, other.queue.priority, queue.share, order) <
         std::tie(other.order.elastic, queue.priority, other.queue.share, other.order);
}

QueueOrder order_of(const ResourceAccounts& accounts, const FairShares& shares, const QueueName& queue) {
  return {accounts.queue(queue).settings.priority, shares.share(accounts, queue)};
}

GangOrder order_of(const Cluster& cluster, Serial serial, const GangRequest& request) {
  const Gang& gang = cluster.gang(serial);
  GangOrder order{request.elastic, request.rank.priority, request.below_minimum, 0, serial};
  for (const auto& [each, held] : gang.held.nonzero()) {
    if (is_fair_shared(cluster.accounts(), each))
      order.share = std::max(order.share, fraction_of(held, cluster.accounts().total()[each]));
  }
  return order;
}

OrderKey order_key_of(const Cluster& cluster, const FairShares& shares, Serial gang,
                      const GangRequest& request) {
  return {order_of(cluster.accounts(), shares, request.queue), order_of(cluster, gang, request)};
}

std::vector<Serial> sorted_gangs(std::vector<OrderKey> keys) {
  std::ranges::sort(keys, std::less());
  std::vector<Serial> gangs(keys.size());
  std::ranges::transform(keys, gangs.begin(), [](const OrderKey& key) { return key.order.gang; });
  return gangs;
}

}  // namespace picket::sched
