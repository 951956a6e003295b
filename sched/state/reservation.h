#pragma once

#include <algorithm>

#include "sched/state/expected_ends.h"

namespace picket::sched {

// The levels that a gang must fit at. kCluster is the nodes, less what is guaranteed to other queues.
enum class LimitLevel : std::uint8_t { kQuota, kQueue, kCluster };
inline constexpr std::array kLimitLevels = {LimitLevel::kQuota, LimitLevel::kQueue, LimitLevel::kCluster};

// One of a gang's quotas, its queue's capability, or what other queues' guarantees leave of the cluster.
struct SharedLimit {
  LimitLevel level = LimitLevel::kCluster;
  ObjectName quota;

  auto operator<=>(const SharedLimit&) const = default;
};

// What decides whether a reservation yields to a gang.
struct Precedence {
  Priority queue;
  Priority job;
  bool below_minimum = false;

  auto operator<=>(const Precedence&) const = default;
};

// When a reserving gang's resources will be free, under one limit or on one node.
struct Availability {
  Instant available_at = Instant::min();  // The latest time. Instant::min() if they are free now.
  ResourceAmounts awaited;                // The part that pods will have released by then, if that is known.

  bool operator==(const Availability&) const = default;
};

// Resources that are kept for a pending gang as they come free, as in Slurm's backfill scheduler.
struct Reservation {
  struct NodeClaim {
    std::vector<std::pair<std::shared_ptr<const PodRequirements>, std::int32_t>> pods;
    Availability availability;
  };
  struct LimitClaim {
    ResourceVector asked;
    Availability availability;
  };

  Serial gang;
  std::string shape;  // Gangs of one shape are interchangeable, so the first may use the reservation.
  NamespaceName name_space;
  QueueName queue;
  Precedence precedence;
  Instant waiting_since;
  // The first level at which the gang does not fit. Nothing is reserved at later levels, since the gang could
  // not use it yet.
  LimitLevel level = LimitLevel::kCluster;
  std::map<SharedLimit, LimitClaim> limit_claims;
  std::map<NodeName, NodeClaim> node_claims;
  // If `certain`, the gang's latest start: a pod that will end by then may backfill. Otherwise, when the
  // reservation times out.
  Instant until;
  bool certain = false;

  // A gang's priority counts only in its own queue, or a PriorityClass would let one team starve another.
  [[nodiscard]] bool yields_to(const QueueName& other_queue, const Precedence& other) const {
    if (other_queue == queue || other.queue != precedence.queue) return other > precedence;
    return other.below_minimum && !precedence.below_minimum;
  }
};

// A period in which a gang's minimum cannot be reclaimed.
struct ReclaimProtection {
  Seconds length{};              // Of the gang's latest period.
  std::optional<Instant> until;  // Set while the period lasts.
};

// Reservations are kept in memory only: under a new leader, each gang waits for kReservationDelay again.
struct Reservations {
  std::vector<Reservation> held;         // Each blocks the gangs of the later ones.
  std::set<std::string> never_fitting;   // Shapes that would not fit however many pods ended.
  std::set<std::string> crowded_out;     // Shapes that would fit but for the held reservations.
  std::set<NodeName> stale;              // Nodes whose pods have changed.
  std::set<NamespaceName> stale_quotas;  // Namespaces whose pods have changed.
  std::uint64_t version = 0;             // ExpectedEnds::version() at the last renewal.
  bool timing_out = false;
  std::map<Serial, ReclaimProtection> reclaim_protections;  // By gang: past, current or owed.

  [[nodiscard]] std::optional<Instant> times_out_at() const {
    const auto first = std::ranges::find(held, false, &Reservation::certain);
    return first == held.end() ? std::nullopt : std::optional(first->until);
  }
  [[nodiscard]] std::optional<Instant> protected_until(Serial gang) const {
    const auto found = reclaim_protections.find(gang);
    return found == reclaim_protections.end() ? std::nullopt : found->second.until;
  }
  [[nodiscard]] std::optional<Instant> wake_at() const {
    std::optional<Instant> first = times_out_at();
    for (const auto& [gang, protection] : reclaim_protections) {
      if (protection.until) first = std::min(*protection.until, first.value_or(*protection.until));
    }
    return first;
  }
  [[nodiscard]] const Reservation* of(const std::string& shape) const {
    const auto found = std::ranges::find(held, shape, &Reservation::shape);
    return found == held.end() ? nullptr : &*found;
  }
};

}  // namespace picket::sched
