#pragma once

#include "sched/placement/need.h"

// Quotas, capabilities and guarantees, seen alike: each is a pool that a gang draws on.
namespace picket::sched {

// By level.
std::vector<Pool> pools_of(const Ledger& ledger, const Need& need);
// What the need takes of one of its pools, and what is left under each of that pool's limits.
Room asked_of(const Ledger& ledger, const Need& need, const Pool& pool);
std::vector<Share> left_in(const Ledger& ledger, const Need& need, const Pool& pool, Horizon horizon);
// What would be left if all pods ended that have this tenure or a shorter one.
std::vector<Share> left_after(const Cluster& cluster, const Need& need, const Pool& pool, Tenure ending);

// Goes by the run-time limits of the pods that draw on it.
Wait wait_for_pool(const Cluster& cluster, const Need& need, const Pool& pool);
// The same for a node. Nothing if it will never have the room.
std::optional<Wait> wait_for_site(const Cluster& cluster, const NodeName& name,
                                  const Reservation::Site& site);
// The pods there that have this tenure or a shorter one, and are not being released yet, by their ends.
std::vector<Departures::End> ends_on(const Cluster& cluster, const NodeAccount& node, Tenure ending);

}  // namespace picket::sched
