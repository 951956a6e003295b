#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <map>
#include <memory>
#include <vector>

#include "sched/records/state_size.h"
#include "sched/state/gang.h"
#include "sched/state/resource_accounts.h"

namespace picket::sched {

// What each gang's unplaced members ask for, kept apart from the Gang, which may be unloaded. It sums them
// for the queues, and finds the gangs that a change of a queue or a config concerns.
class GangDemands {
 public:
  // `gang` is null once the gang is deleted. A gang that `stays_loaded` counts in the state's size by itself.
  void recount(Serial serial, const Gang* gang, bool stays_loaded, ResourceAccounts& accounts,
               StateSize& state);

  [[nodiscard]] std::vector<Serial> gangs_in(const QueueName& queue) const;
  [[nodiscard]] std::vector<Serial> gangs_naming(const Ref& config) const;
  // For each host port, how many gangs have an unplaced member that needs it.
  [[nodiscard]] const std::map<HostPort, std::int32_t>& ports() const { return ports_; }

 private:
  struct Demand {
    NamespaceName name_space;
    QueueName queue;
    bool waits = false;
    ResourceAmounts requests;  // Empty while the queue is closed.
    std::vector<Ref> configs;
    std::vector<HostPort> ports;
    ByteCount size;
    std::size_t shape_hash = 0;
    ByteCount shape_size;  // Counted once for all gangs of that shape, as the pending queue holds it once.

    bool operator==(const Demand&) const = default;
  };
  struct SharedShape {
    std::int32_t gangs = 0;
    ByteCount size;
  };

  static Demand demand_of(const Gang& gang, bool stays_loaded, const ResourceAccounts& accounts);
  // Returns how much the state's size changes by.
  ByteCount count(const Demand& demand, std::int32_t sign, ResourceAccounts& accounts);

  absl::btree_map<Serial, std::shared_ptr<const Demand>> demands_;
  absl::btree_map<std::size_t, SharedShape> shapes_;
  std::map<Ref, absl::btree_set<Serial>> by_config_;
  std::map<HostPort, std::int32_t> ports_;
  // Like jobs come one after another, and share a Demand.
  std::shared_ptr<const Demand> latest_;
};

}  // namespace picket::sched
