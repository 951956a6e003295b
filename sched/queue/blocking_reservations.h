#pragma once

#include "sched/place/trial.h"

namespace picket::sched {

Precedence precedence_of(const ResourceAccounts& accounts, const GangRequest& request);

// The reservations that a need must keep off. It lasts until they change.
class BlockingReservations {
 public:
  // A promise has no known start, so only at kNow can a run-time limit let it backfill.
  BlockingReservations(const Cluster& cluster, const GangRequest& request, Horizon horizon);

  [[nodiscard]] const std::vector<const Reservation*>& all() const { return reservations_; }
  void drop_last() { reservations_.pop_back(); }
  // Drops those that keep nodes for these queues. Returns whether there were any.
  bool drop_those_of(std::span<const QueueName> queues);

  // What their gangs need of what is left in one of the need's pools.
  [[nodiscard]] ResourceVector withheld_in(const GangRequest& request, const SharedLimit& shared_limit) const;
  // How many times over the need's quota and queue have room for it beside them, up to `most`.
  [[nodiscard]] std::int32_t allow(const GangRequest& request, std::int32_t most = 1) const;
  // What their gangs need of the room that is free, beside what pods will have given back in time.
  void withhold_from(Trial& trial) const;
  // The same, but no more than is free, so that what is vacated afterwards is not theirs.
  void withhold_free_from(Trial& trial) const;
  // All that their gangs will take.
  void place_in(Trial& trial) const;

 private:
  const ResourceAccounts* accounts_;
  Horizon horizon_;
  std::vector<const Reservation*> reservations_;
};

// For a need that fits otherwise: the first reservation that leaves it too little. Null if there is none.
const Reservation* reservation_against(const Cluster& cluster, const GangRequest& request);
Reserved reserved_by(const Cluster& cluster, const Reservation& reservation);

}  // namespace picket::sched
