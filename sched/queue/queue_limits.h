#pragma once

#include <functional>

#include "sched/place/gang_request.h"

// What a queue may still take: up to its capability, and nothing that is guaranteed to another.
namespace picket::sched {

// What to leave out of each queue's use: a gang's own promise, or pods that would be evicted.
using QueueExclusions = std::map<QueueName, ResourceVector>;
// How much of a dimension a queue is taken to use.
using QueueUse = std::function<Amount(const QueueName&, const QueueAccount&, Dimension)>;

// Each has an amount, which may be negative, for the dimensions in which that limit applies.
std::vector<ResourceAmount> left_of_capability(const ResourceAccounts& accounts, const QueueName& queue,
                                               const QueueUse& use);
std::vector<ResourceAmount> left_by_guarantees(const ResourceAccounts& accounts, const QueueName& queue,
                                               Horizon horizon, const QueueUse& use);

// The same at a horizon. A binding must fit real use, and also leave enough for the promises.
std::vector<ResourceAmount> left_in_queue(const ResourceAccounts& accounts, const QueueName& queue,
                                          QueueLimit limit, Horizon horizon,
                                          const QueueExclusions& excluded = {});

// What a need takes of nodes and of its queue.
ResourceVector total_requests(const GangRequest& request);
// What leaves a promised need's own room out.
QueueExclusions own_promise(const GangRequest& request);

std::optional<OverQueue> check_queue_limits(const ResourceAccounts& accounts, const GangRequest& request,
                                            Horizon horizon, const QueueExclusions& excluded = {});
// How many of a batch the queue may take now.
std::int32_t allowed_by_queue(const ResourceAccounts& accounts, const GangRequest& request,
                              const PodSetRequest& pod_set);

}  // namespace picket::sched
