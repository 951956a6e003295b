#include "sched/placement/plan.h"

#include <algorithm>

#include "sched/placement/holds.h"
#include "sched/placement/queue_limits.h"
#include "sched/placement/quota.h"
#include "sched/placement/trial.h"

namespace picket::sched {
namespace {

std::span<const NodeName> avoided_by(const Cluster& cluster, Serial gang) {
  const Setback* setback = setback_in(cluster.records().at(gang));
  return setback == nullptr ? std::span<const NodeName>() : setback->nodes;
}

// Keeps off the nodes where the gang failed to start. If it must, it forgives them, the oldest failure first.
template <class Attempt>
std::optional<Decision> avoiding_failures(const Cluster& cluster, Serial gang, Attempt attempt) {
  for (auto avoided = avoided_by(cluster, gang);; avoided = avoided.first(avoided.size() - 1)) {
    std::optional<Decision> decision = attempt(Trial(cluster.ledger(), avoided));
    if (decision || avoided.empty()) return decision;
  }
}

bool is_allowed(const Ledger& ledger, const Need& need, Horizon horizon, bool promised) {
  return !check_quota(ledger, need, horizon, promised) &&
         !check_queue_limits(ledger, need, horizon, promised ? own_promise(need) : QueueRelief());
}

std::optional<Decision> plan_all(const Cluster& cluster, Serial gang, const Need& need, Horizon horizon,
                                 const Promise* own) {
  if (!is_allowed(cluster.ledger(), need, horizon, own != nullptr)) return std::nullopt;
  if (own == nullptr && !is_within_free_room(cluster.ledger(), need, horizon)) return std::nullopt;
  const Holds holds(cluster, need, horizon);
  if (own == nullptr && holds.allow(need) == 0) return std::nullopt;
  return avoiding_failures(cluster, gang, [&](Trial trial) -> std::optional<Decision> {
    if (own != nullptr) trial.give_back(*own);
    holds.withhold_from(trial);
    Result<Plan, Trial::Unseated> plan = trial.seat(need, horizon);
    if (!plan) return std::nullopt;
    return Decision{need, std::move(*plan), horizon};
  });
}

std::optional<Decision> plan_spares(const Cluster& cluster, Serial gang, const Need& need) {
  return avoiding_failures(cluster, gang, [&](const Trial& start) -> std::optional<Decision> {
    for (Batch batch : need.batches) {
      Decision decision{need, {Seats()}};
      decision.need.batches = {batch};
      decision.need.batches.front().count = 1;
      const Holds holds(cluster, decision.need, Horizon::kNow);
      Trial trial = start;
      holds.withhold_from(trial);
      batch.count = holds.allow(decision.need, allowed_by_queue(cluster.ledger(), need, batch));
      const std::int32_t allowed = allowed_by_quota(cluster.ledger(), need, batch);
      batch.count = trial.seat_anywhere(*batch.demand, allowed, Horizon::kNow, decision.plan.front());
      if (batch.count == 0) continue;
      decision.need.batches = {batch};
      return decision;
    }
    return std::nullopt;
  });
}

// A promise, split by whether the room is idle yet.
struct Standing {
  Plan idle;
  Plan awaited;
  std::int32_t moved = 0;
};

Standing move_to_idle_room(Trial trial, const Promise& promise, const Holds& holds) {
  const std::vector<Batch>& batches = promise.need.batches;
  Standing standing{Plan(batches.size()), Plan(batches.size())};
  trial.give_back(promise);
  for (std::size_t i = 0; i < batches.size(); ++i) {
    for (const auto& [node, count] : promise.plan[i]) {
      const std::int32_t idle =
          trial.seat_on(node, *batches[i].demand, count, Horizon::kNow, standing.idle[i]);
      trial.seat_on(node, *batches[i].demand, count - idle, Horizon::kSoon, standing.awaited[i]);
    }
  }
  holds.withhold_from(trial);  // It keeps what it was promised, but may not move to what is reserved.
  for (std::size_t i = 0; i < batches.size(); ++i) {
    for (auto& [node, count] : standing.awaited[i]) {
      if (batches[i].demand->rules.limits_skew()) break;  // It would count on both nodes.
      const std::int32_t moved =
          trial.seat_anywhere(*batches[i].demand, count, Horizon::kNow, standing.idle[i]);
      standing.moved += moved;
      count -= moved;
      if (count > 0) break;
    }
    std::erase_if(standing.awaited[i], [](const auto& seat) { return seat.second == 0; });
  }
  return standing;
}

}  // namespace

std::optional<Decision> plan_gang(const Cluster& cluster, Serial gang, const Need& need) {
  if (need.spare) return plan_spares(cluster, gang, need);
  if (auto binding = plan_all(cluster, gang, need, Horizon::kNow, nullptr)) return binding;
  return plan_all(cluster, gang, need, Horizon::kSoon, nullptr);
}

bool promise_holds(const Cluster& cluster, Serial gang) {
  const Promise promise = promise_to(cluster.gangs().at(gang));
  const Result<Need, Obstacle> need = need_of(cluster, gang);
  const auto same = [](const Batch& a, const Batch& b) { return a.part == b.part && a.count == b.count; };
  if (!need || need->spare || !std::ranges::equal(need->batches, promise.need.batches, same)) return false;

  Trial trial(cluster.ledger());
  trial.give_back(promise);
  for (std::size_t i = 0; i < promise.plan.size(); ++i) {
    Seats seats;
    for (const auto& [name, count] : promise.plan[i]) {
      if (trial.seat_on(name, *promise.need.batches[i].demand, count, Horizon::kSoon, seats) < count)
        return false;
    }
  }
  return is_allowed(cluster.ledger(), promise.need, Horizon::kSoon, true);
}

std::optional<Decision> improve_promise(const Cluster& cluster, Serial gang) {
  const Promise promise = promise_to(cluster.gangs().at(gang));
  Standing standing = move_to_idle_room(Trial(cluster.ledger(), avoided_by(cluster, gang)), promise,
                                        Holds(cluster, promise.need, Horizon::kSoon));
  const bool all_idle = std::ranges::all_of(standing.awaited, &Seats::empty);
  if (all_idle && is_allowed(cluster.ledger(), promise.need, Horizon::kNow, true)) {
    return Decision{promise.need, std::move(standing.idle)};
  }
  if (auto binding = plan_all(cluster, gang, promise.need, Horizon::kNow, &promise)) return binding;
  if (standing.moved == 0) return std::nullopt;
  for (std::size_t i = 0; i < standing.idle.size(); ++i) {
    for (const auto& [node, count] : standing.awaited[i]) standing.idle[i][node] += count;
  }
  return Decision{promise.need, std::move(standing.idle), Horizon::kSoon};
}

}  // namespace picket::sched
