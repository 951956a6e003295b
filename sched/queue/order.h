#pragma once

#include "sched/place/gang_request.h"
#include "sched/queue/fair_shares.h"

// The order of the line. In each of these, the lesser goes first.
namespace picket::sched {

struct QueueOrder {
  Priority priority;
  double share = 0;  // Of what it deserves.
};

// A gang's turn within its queue.
struct GangOrder {
  bool elastic = false;
  Priority priority;
  bool below_minimum = false;  // It has members, and is below its minimum.
  double share = 0;            // The largest fraction that it holds of any resource of the cluster.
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

// Every gang that waits for room, quota or its queue, the first in line first. It looks at all gangs.
std::vector<Serial> pending_gangs_in_order(const Cluster& cluster);

}  // namespace picket::sched
