#pragma once

#include "sched/place/trial.h"

namespace picket::sched {

Precedence precedence_of(const ResourceAccounts& accounts, const GangRequest& request);

// The reservations whose resources a request may not use. Valid until the reservations change.
class BlockingReservations {
 public:
  // A promise has no known start time, so a request can backfill only at kNow.
  BlockingReservations(const Cluster& cluster, const GangRequest& request, Horizon horizon);

  [[nodiscard]] const std::vector<const Reservation*>& all() const { return reservations_; }
  void drop_last() { reservations_.pop_back(); }
  // Drops these queues' reservations of nodes. Returns whether there were any.
  bool drop_those_of(std::span<const QueueName> queues);

  // How much of what is left under one of the request's limits is reserved.
  [[nodiscard]] ResourceVector withheld_in(const GangRequest& request, const SharedLimit& shared_limit) const;
  // How many copies of the request, up to `most`, its quotas and queue allow beside the reservations.
  [[nodiscard]] std::int32_t allow(const GangRequest& request, std::int32_t most = 1) const;
  // Takes from the trial what the reserving gangs need, less what pods will have released in time for them.
  void withhold_from(Trial& trial) const;
  // The same, but takes no more than is free, so that what a preemptor's victims free goes to the preemptor.
  void withhold_free_from(Trial& trial) const;
  // Places all of the reserving gangs' pods in the trial.
  void place_in(Trial& trial) const;

 private:
  const ResourceAccounts* accounts_;
  Horizon horizon_;
  std::vector<const Reservation*> reservations_;
};

// For a request that would otherwise fit: the first reservation that blocks it, or null.
const Reservation* reservation_against(const Cluster& cluster, const GangRequest& request);
Reserved reserved_by(const Cluster& cluster, const Reservation& reservation);

}  // namespace picket::sched
