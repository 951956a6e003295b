#pragma once

#include <functional>

#include "sched/placement/need.h"

// What a queue may still take: up to its capability, and nothing that is guaranteed to another.
namespace picket::sched {

// What to leave out of each queue's use: a gang's own promise, or pods that would be evicted.
using QueueRelief = std::map<QueueName, Room>;
// How much of a dimension a queue is taken to use.
using QueueUse = std::function<Amount(const QueueName&, const QueueAccount&, Dimension)>;

// Each has an amount, which may be negative, for the dimensions in which that limit applies.
std::vector<Share> left_of_capability(const Ledger& ledger, const QueueName& queue, const QueueUse& use);
std::vector<Share> left_by_guarantees(const Ledger& ledger, const QueueName& queue, Horizon horizon,
                                      const QueueUse& use);

// The same at a horizon. A binding must fit real use, and also leave enough for the promises.
std::vector<Share> left_in_queue(const Ledger& ledger, const QueueName& queue, QueueLimit limit,
                                 Horizon horizon, const QueueRelief& relief = {});

// What a need takes of nodes and of its queue.
Room request_of(const Need& need);
// What leaves a promised need's own room out.
QueueRelief own_promise(const Need& need);

std::optional<OverQueue> check_queue_limits(const Ledger& ledger, const Need& need, Horizon horizon,
                                            const QueueRelief& relief = {});
// How many of a batch the queue may take now.
std::int32_t allowed_by_queue(const Ledger& ledger, const Need& need, const Batch& batch);

}  // namespace picket::sched
