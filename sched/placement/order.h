#pragma once

#include "sched/placement/fair_shares.h"
#include "sched/placement/need.h"

// The order of the line. In each of these, the lesser goes first.
namespace picket::sched {

struct QueueTurn {
  Priority priority;
  double share = 0;  // Of what it deserves.
};

// A gang's turn within its queue.
struct Turn {
  bool spare = false;
  Priority priority;
  bool broken = false;  // It has members, and is below its minimum.
  double share = 0;     // The largest fraction that it holds of any resource of the cluster.
  Serial gang;

  bool operator<(const Turn& other) const;
};

struct Place {
  QueueTurn queue;
  Turn turn;

  bool operator<(const Place& other) const;
};

QueueTurn turn_of(const Ledger& ledger, const FairShares& shares, const QueueName& queue);
Turn turn_of(const Cluster& cluster, Serial gang, const Need& need);
Place place_of(const Cluster& cluster, const FairShares& shares, Serial gang, const Need& need);
std::vector<Serial> in_order(std::vector<Place> places);

// Every gang that waits for room, quota or its queue, the first in line first. It looks at all gangs.
std::vector<Serial> gangs_in_line(const Cluster& cluster);

}  // namespace picket::sched
