#pragma once

#include "sched/state/resource_accounts.h"

namespace picket::sched {

// What each queue deserves of the nodes that are in service. It follows what queues hold plus what they wait
// for, so placing a gang does not change it.
class FairShares {
 public:
  explicit FairShares(const ResourceAccounts& accounts);

  // The resources that are shared out, in order of name. Pod counts and ports are not.
  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }
  [[nodiscard]] const ResourceVector& deserved(const QueueName& queue) const;
  // The largest fraction that it has of what it deserves, once promises and teardowns are through. Above 1,
  // it borrows.
  [[nodiscard]] double share(const ResourceAccounts& accounts, const QueueName& queue) const;

 private:
  std::vector<Dimension> dimensions_;
  std::map<QueueName, ResourceVector> deserved_;
};

bool is_fair_shared(const ResourceAccounts& accounts, Dimension dimension);
// Infinite for some of nothing.
double fraction_of(Amount part, Amount whole);

}  // namespace picket::sched
