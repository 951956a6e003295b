#pragma once

#include "sched/queue/pending_queue.h"

// Creates, renews and drops reservations, which keep small gangs from starving large ones.
namespace picket::sched {

// How long a gang waits before it may reserve: long enough for a busy cluster to free resources by itself.
inline constexpr Seconds kReservationDelay{10};
// A reservation that waits for pods with no run-time limit times out when its gang has waited this long, and
// again each time the wait has doubled. So no pod can idle the cluster for ever, and the gang outwaits any
// pod that does end.
inline constexpr Seconds kFirstTimeout{600};

enum class Reserving : std::uint8_t { kNone, kMade, kUnfinished };

// Call before placing a gang. The gangs that it would overtake, and that have waited for kReservationDelay,
// get reservations first, so none are made while nobody overtakes. The gang may be placed only after kNone.
Reserving reserve_ahead_of(Cluster& cluster, PendingQueue& pending, Serial gang);

// Each activates the gangs that may now be blocked by less. Call the first at the start of a step.
void time_out_reservations(Cluster& cluster, PendingQueue& pending);
void renew_reservations(Cluster& cluster, PendingQueue& pending);

}  // namespace picket::sched
