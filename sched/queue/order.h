#pragma once

#include "sched/place/gang_request.h"
#include "sched/queue/fair_shares.h"

// The order in which pending gangs are tried. In each of these types, the lesser goes first.
namespace picket::sched {

struct QueueOrder {
  Priority priority;
  double share = 0;  // FairShares::share().
};

// A gang's order within its queue.
struct GangOrder {
  bool elastic = false;
  Priority priority;
  bool below_minimum = false;  // The gang has members, but fewer than its minimum.
  double share = 0;            // The gang's dominant share of the cluster, as in DRF.
  Serial gang;

  bool operator<(const GangOrder& other) const;
};

struct OrderKey {
  QueueOrder queue;
  GangOrder order;

  bool operator<(const OrderKey& other) const;
};

QueueOrder order_of(const ResourceAccounts& accounts, const FairShares& shares, const QueueName& queue);
GangOrder order_of(const Cluster& cluster, Serial gang, const GangRequest& request);
OrderKey order_key_of(const Cluster& cluster, const FairShares& shares, Serial gang,
                      const GangRequest& request);
std::vector<Serial> sorted_gangs(std::vector<OrderKey> keys);

}  // namespace picket::sched
