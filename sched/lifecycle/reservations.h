#pragma once

#include "sched/queue/pending_queue.h"

// How reservations are made, kept up to date and given up.
namespace picket::sched {

// Long enough for a busy cluster to make room by itself, at no cost in idle time.
inline constexpr Seconds kReservationDelay{10};
// Behind pods with no known end, a reservation gives way when its gang has waited this long, and again each
// time that the wait has doubled. So no pod can idle the cluster for ever, and the gang outlasts any that
// ends.
inline constexpr Seconds kFirstGiveWay{600};

// For a gang that is about to be placed. Those that it would pass, and that have waited for the delay, get
// reservations first, so a line that nobody jumps needs none. Returns whether any did.
bool reserve_ahead_of(Cluster& cluster, PendingQueue& pending, Serial gang);

// Each calls up the gangs from which less may now be withheld. The first is for the start of a step.
void give_way_if_due(Cluster& cluster, PendingQueue& pending);
void renew_reservations(Cluster& cluster, PendingQueue& pending);

}  // namespace picket::sched
