#pragma once

#include <functional>

#include "sched/place/gang_request.h"

// How much more a queue may use: up to its capability, and nothing that is guaranteed to another queue.
namespace picket::sched {

// What to leave out of each queue's usage: a gang's own promise, or pods that would be evicted.
using QueueExclusions = std::map<QueueName, ResourceVector>;
// Returns the usage to assume for a queue, in one dimension.
using QueueUse = std::function<Amount(const QueueName&, const QueueAccount&, Dimension)>;

// Each returns what is left, which may be negative, in the dimensions where that limit applies.
std::vector<ResourceAmount> left_of_capability(const ResourceAccounts& accounts, const QueueName& queue,
                                               const QueueUse& use);
std::vector<ResourceAmount> left_by_guarantees(const ResourceAccounts& accounts, const QueueName& queue,
                                               Horizon horizon, const QueueUse& use);

// The same, for the usage at a horizon. A binding must fit current usage, and also leave enough for promises.
std::vector<ResourceAmount> left_in_queue(const ResourceAccounts& accounts, const QueueName& queue,
                                          QueueLimit limit, Horizon horizon,
                                          const QueueExclusions& excluded = {});

// Excludes a promised request's own resources.
QueueExclusions own_promise(const GangRequest& request);

std::optional<OverQueue> check_queue_limits(const ResourceAccounts& accounts, const GangRequest& request,
                                            Horizon horizon, const QueueExclusions& excluded = {});
// How many pods of a set the queue's limits allow now.
std::int32_t allowed_by_queue(const ResourceAccounts& accounts, const GangRequest& request,
                              const PodSetRequest& pod_set);

}  // namespace picket::sched
