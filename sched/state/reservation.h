#pragma once

#include <algorithm>

#include "sched/state/expected_ends.h"

namespace picket::sched {

// What a gang must find room in. The cluster is its nodes, less what is guaranteed to other queues.
enum class LimitLevel : std::uint8_t { kQuota, kQueue, kCluster };
inline constexpr std::array kLimitLevels = {LimitLevel::kQuota, LimitLevel::kQueue, LimitLevel::kCluster};

// One of a gang's quotas, its queue's capability, or what guarantees leave of the cluster.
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

// How a gang comes by its room in one account.
struct Availability {
  Instant available_at =
      Instant::min();       // When there is sure to be enough. The minimum, if there is already.
  ResourceAmounts awaited;  // The part that pods will have given back by then, if that is known.

  bool operator==(const Availability&) const = default;
};

// ResourceVector that is kept for a waiting gang as it comes free.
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
  std::string shape;  // Gangs of this shape are interchangeable, so whichever is first may use it.
  NamespaceName name_space;
  QueueName queue;
  Precedence precedence;
  Instant waiting_since;
  // The first that is too full. It keeps nothing beyond that, since the gang could not use it yet.
  LimitLevel level = LimitLevel::kCluster;
  std::map<SharedLimit, LimitClaim> limit_claims;
  std::map<NodeName, NodeClaim> node_claims;
  // If it is `certain`, the gang's latest start: a pod that will be gone by then may use the room. Otherwise,
  // when the reservation gives way.
  Instant until;
  bool certain = false;

  // A job's priority counts only in its own queue, or a class would let one team starve another.
  [[nodiscard]] bool yields_to(const QueueName& other_queue, const Precedence& other) const {
    if (other_queue == queue || other.queue != precedence.queue) return other > precedence;
    return other.below_minimum && !precedence.below_minimum;
  }
};

// A time in which a gang's minimum cannot be reclaimed.
struct ReclaimProtection {
  Seconds length{};              // Of its latest.
  std::optional<Instant> until;  // While it lasts.
};

// They are kept in memory only: a new leader lets each gang wait its delay again.
struct Reservations {
  std::vector<Reservation> held;         // Each binds the gangs of those after it.
  std::set<std::string> never_fitting;   // Shapes that could not fit however many pods ended.
  std::set<std::string> crowded_out;     // Shapes that could, were it not for those that are held.
  std::set<NodeName> stale;              // Sites whose pods have changed.
  std::set<NamespaceName> stale_quotas;  // And namespaces.
  std::uint64_t version = 0;             // Of the departures that all this is true of.
  bool giving_way = false;
  std::map<Serial, ReclaimProtection>
      reclaim_protections;  // Of the gangs that have had one, or are owed one.

  [[nodiscard]] std::optional<Instant> gives_way_at() const {
    const auto first = std::ranges::find(held, false, &Reservation::certain);
    return first == held.end() ? std::nullopt : std::optional(first->until);
  }
  [[nodiscard]] std::optional<Instant> protected_until(Serial gang) const {
    const auto found = reclaim_protections.find(gang);
    return found == reclaim_protections.end() ? std::nullopt : found->second.until;
  }
  [[nodiscard]] std::optional<Instant> wake_at() const {
    std::optional<Instant> first = gives_way_at();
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
