#pragma once

#include "sched/place/gang_request.h"

namespace picket::sched {

// What an unschedulable request waits for, such as "16 CPUs of this quota", with no irrelevant detail. If one
// of a queue's requests does not fit, neither does any other that waits on an equal condition.
struct WakeCondition {
  // Which changes can meet the condition.
  enum class Kind : std::uint8_t { kNodes, kQueue, kMixed, kQuota };

  // An amount under one quota or queue limit, with all that decides which reservations block it there.
  struct AmountUnderLimit {
    SharedLimit limit;
    Dimension dimension;
    Amount amount;
    QueueName queue;
    Priority priority;
    bool below_minimum = false;
    Seconds longest_lifetime{};

    auto operator<=>(const AmountUnderLimit&) const = default;
  };
  using Shape = std::string;

  Kind kind = Kind::kMixed;
  NamespaceName name_space;  // With kQuota.
  std::variant<Shape, AmountUnderLimit> awaited;

  auto operator<=>(const WakeCondition&) const = default;
};

// For a request that has just been found not to fit.
WakeCondition wake_condition_of(const Cluster& cluster, const GangRequest& request);

// For a kNodes condition: at least this many more of the request's pods must fit before the whole does.
std::int32_t pods_short(const Cluster& cluster, const GangRequest& request);

// The reservations of nodes that block a request. Requests of different queues share the outcome of a kNodes
// condition only if these are the same.
std::vector<const Reservation*> nodes_reserved_against(const Cluster& cluster, const GangRequest& request);

}  // namespace picket::sched
