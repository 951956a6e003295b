#include "sched/queue/reservations.h"

#include <algorithm>

#include "sched/place/inter_pod_affinity.h"
#include "sched/queue/blocking_reservations.h"
#include "sched/queue/eventual_fit.h"
#include "sched/queue/gang_quota.h"
#include "sched/queue/shared_limits.h"

namespace picket::sched {
namespace {

// Gangs that wait for different kinds of node should not block each other, but each reservation idles
// resources.
constexpr std::ptrdiff_t kReservationsOnNodesMax = 4;

enum class Denial : std::uint8_t { kNeverFits, kCrowdedOut };

bool could_be_allowed(const Cluster& cluster, const GangRequest& request) {
  const std::optional<PendingReason> reason = check_quota(cluster.accounts(), request, Horizon::kSoon, false);
  if (reason && std::holds_alternative<QuotaMustSpecify>(*reason)) return false;
  return std::ranges::all_of(kLimitLevels, [&](LimitLevel level) {
    return eventual_fit_at(cluster, request, level) == EventualFit::kWhenPodsEnd;
  });
}

// Sets the reservation's level and limit claims. What backfilled pods use does not count as exceeding a
// limit.
void update_claims(const Cluster& cluster, const GangRequest& request, Reservation& reservation) {
  const Instant backfill_until = reservation.certain ? reservation.until : Instant::min();
  const LimitLevel before = std::exchange(reservation.level, LimitLevel::kCluster);
  reservation.limit_claims.clear();
  for (const SharedLimit& shared_limit : shared_limits_of(cluster.accounts(), request)) {
    if (shared_limit.level > reservation.level) return;
    Availability availability = availability_under(cluster, request, shared_limit);
    if (availability.available_at > (shared_limit.level < before ? backfill_until : Instant::min()))
      reservation.level = shared_limit.level;
    reservation.limit_claims[shared_limit] = {asked_of(cluster.accounts(), request, shared_limit),
                                              std::move(availability)};
  }
}

void set_until(const Cluster& cluster, Reservation& reservation) {
  Instant latest = Instant::min();
  for (const auto& [shared_limit, limit_claim] : reservation.limit_claims)
    latest = std::max(latest, limit_claim.availability.available_at);
  for (const auto& [node, node_claim] : reservation.node_claims)
    latest = std::max(latest, node_claim.availability.available_at);
  // If all its resources are free, the gang waits for something that is not counted, such as a port.
  reservation.certain = latest != kNoKnownEnd && latest != Instant::min();
  if (!reservation.certain) {
    Seconds timeout = kFirstTimeout;
    while (reservation.waiting_since + timeout <= cluster.now.boot) timeout *= 2;
    // All time out with the first, or each could take the resources that another gives up.
    const std::vector<Reservation>& held = cluster.reservations.held;
    const auto first = std::ranges::find(held, false, &Reservation::certain);
    const bool follows = first != held.end() && first->gang != reservation.gang;
    latest = follows ? first->until : reservation.waiting_since + timeout;
  }
  reservation.until = latest;
}

Result<Reservation, Denial> reservation_for(const Cluster& cluster, const PendingQueue& pending,
                                            Serial gang) {
  const GangRequest request = next_request_of(cluster, gang).value();
  if (!could_be_allowed(cluster, request)) return fail(Denial::kNeverFits);
  if (check_state_room(cluster, request)) return fail(Denial::kCrowdedOut);
  const BlockingReservations earlier(cluster, request, Horizon::kSoon);
  if (earlier.allow(request) == 0) return fail(Denial::kCrowdedOut);

  Reservation reservation{gang,
                          request.shape(),
                          request.name_space,
                          request.queue,
                          precedence_of(cluster.accounts(), request),
                          pending.waiting_since(gang)};
  update_claims(cluster, request, reservation);
  Trial trial(cluster.accounts());
  std::ptrdiff_t earlier_on_nodes = 0;
  if (reservation.level == LimitLevel::kCluster) {
    earlier_on_nodes = std::ranges::count(earlier.all(), LimitLevel::kCluster, &Reservation::level);
    if (earlier_on_nodes >= kReservationsOnNodesMax) return fail(Denial::kCrowdedOut);
    earlier.place_in(trial);
  }
  const std::optional<Plan> plan = place_after_ends(cluster, trial, request);
  if (!plan) return fail(earlier_on_nodes > 0 ? Denial::kCrowdedOut : Denial::kNeverFits);

  for (std::size_t i = 0; reservation.level == LimitLevel::kCluster && i < plan->size(); ++i) {
    for (const auto& [node, count] : (*plan)[i])
      reservation.node_claims[node].pods.emplace_back(request.pod_sets[i].requirements, count);
  }
  for (auto& [node, node_claim] : reservation.node_claims)
    node_claim.availability = availability_on(cluster, node, node_claim).value_or(Availability{kNoKnownEnd});
  set_until(cluster, reservation);
  if (cluster.reservations.timing_out && !reservation.certain) return fail(Denial::kCrowdedOut);
  return reservation;
}

enum class Renewal : std::uint8_t { kSame, kChanged, kOutdated, kLapsed };

// Whether pods have changed wherever the reservation has a claim. Pods of any namespace count in a queue's
// limits.
bool is_stale(const Reservations& reservations, const Reservation& reservation) {
  const auto is_shared = [](const auto& limit_claim) {
    return limit_claim.first.level != LimitLevel::kQuota;
  };
  const auto is_reserved_node = [&](const NodeName& node) { return reservation.node_claims.contains(node); };
  return reservations.stale_quotas.contains(reservation.name_space) ||
         std::ranges::any_of(reservations.stale, is_reserved_node) ||
         (!reservations.stale.empty() && std::ranges::any_of(reservation.limit_claims, is_shared));
}

// Queues divide only the used part of a node that is cordoned or not ready. So when a pod ends there,
// guarantees leave less for the other queues, and a gang may no longer fit at all.
bool has_shared_capacity_changed(const ResourceAccounts& accounts, const Reservations& reservations) {
  return !accounts.guaranteed().empty() && std::ranges::any_of(reservations.stale, [&](const NodeName& name) {
    const auto node = accounts.nodes().find(name);
    return node != accounts.nodes().end() && (!node->second.ready || node->second.cordoned);
  });
}

// Whether the pods that the gang needs beside it are still at its reserved nodes.
bool reserved_nodes_meet_affinity(const Cluster& cluster, const Reservation& reservation) {
  Trial trial(cluster.accounts());
  GangRequest request;
  Plan plan;
  for (const auto& [node, node_claim] : reservation.node_claims) {
    if (!cluster.accounts().nodes().contains(node)) return false;
    for (const auto& [requirements, count] : node_claim.pods) {
      const auto known = std::ranges::find(request.pod_sets, requirements, &PodSetRequest::requirements);
      const auto index = static_cast<std::size_t>(known - request.pod_sets.begin());
      if (index == plan.size()) request.pod_sets.push_back({.requirements = requirements});
      plan.resize(request.pod_sets.size());
      plan[index][node] += count;
      trial.put(node, *requirements, count, Horizon::kSoon);
    }
  }
  return !plan.empty() && meets_affinity(trial, request, plan);
}

// A reservation keeps its nodes while they suffice, so that the draining so far is not lost.
Renewal renew(const Cluster& cluster, const PendingQueue& pending, Reservation& reservation,
              bool ends_changed) {
  if (!pending.contains(reservation.gang) || pending.shape_of(reservation.gang) != reservation.shape ||
      pending.is_blocked_by_fifo(reservation.gang))
    return Renewal::kLapsed;
  if ((ends_changed || !cluster.reservations.stale.empty()) &&
      pending.has_required_affinity(reservation.shape) &&
      !reserved_nodes_meet_affinity(cluster, reservation)) {
    return Renewal::kOutdated;
  }
  if (!ends_changed && !is_stale(cluster.reservations, reservation)) {
    if (!reservation.certain) set_until(cluster, reservation);
    return Renewal::kSame;
  }
  const GangRequest request = next_request_of(cluster, reservation.gang).value();
  if (precedence_of(cluster.accounts(), request) != reservation.precedence) return Renewal::kLapsed;
  if (ends_changed && (reservation.node_claims.empty() || !could_be_allowed(cluster, request)))
    return Renewal::kOutdated;

  const LimitLevel level = reservation.level;
  const Instant backfill_until = reservation.certain ? reservation.until : Instant::min();
  const std::map<SharedLimit, Reservation::LimitClaim> limit_claims =
      std::exchange(reservation.limit_claims, {});
  update_claims(cluster, request, reservation);
  if (reservation.level != level) return Renewal::kOutdated;
  bool same = std::ranges::equal(limit_claims, reservation.limit_claims, [](const auto& a, const auto& b) {
    return a.second.availability.awaited == b.second.availability.awaited;
  });
  for (auto& [node, node_claim] : reservation.node_claims) {
    if (!ends_changed && !cluster.reservations.stale.contains(node)) continue;
    std::optional<Availability> availability = availability_on(cluster, node, node_claim);
    if (!availability) return Renewal::kOutdated;
    same = same && availability->awaited == node_claim.availability.awaited;
    node_claim.availability = std::move(*availability);
  }
  set_until(cluster, reservation);
  const bool backfills_longer = reservation.certain && reservation.until > backfill_until;
  return same && !backfills_longer ? Renewal::kSame : Renewal::kChanged;
}

void add_reserved_accounts(const ResourceAccounts& accounts, const Reservation& reservation,
                           ChangedAccounts& changed) {
  for (const auto& [node, node_claim] : reservation.node_claims) changed.nodes.insert(node);
  if (!accounts.name_space(reservation.name_space).quotas.empty())
    changed.quotas.insert(reservation.name_space);
  if (!accounts.queue(reservation.queue).settings.capability.empty())
    changed.queues.insert(reservation.queue);
}

}  // namespace

Reserving reserve_ahead_of(Cluster& cluster, PendingQueue& pending, Serial gang) {
  Reservations& reservations = cluster.reservations;
  const std::size_t before = reservations.held.size();
  bool has_tried = false;
  // Each shape that can never fit brings another to the front of its queue.
  for (bool again = true; std::exchange(again, false);) {
    for (const Serial passed :
         pending.ahead_of(gang, cluster.now.boot - kReservationDelay, reservations.never_fitting)) {
      const std::string& shape = pending.shape_of(passed);
      if (reservations.crowded_out.contains(shape) || reservations.of(shape) != nullptr) continue;
      if (std::exchange(has_tried, true) && cluster.budget.is_spent()) return Reserving::kUnfinished;
      if (Result<Reservation, Denial> made = reservation_for(cluster, pending, passed)) {
        const auto place = std::ranges::find_if(reservations.held, [&](const Reservation& each) {
          return each.yields_to(made->queue, made->precedence);
        });
        reservations.held.insert(place, std::move(*made));
        pending.activate(passed);  // The shape no longer shares its wake condition with others.
      } else if (made.error() == Denial::kNeverFits) {
        reservations.never_fitting.insert(shape);
        again = true;
      } else {
        reservations.crowded_out.insert(shape);
      }
    }
  }
  return reservations.held.size() > before ? Reserving::kMade : Reserving::kNone;
}

void time_out_reservations(Cluster& cluster, PendingQueue& pending) {
  Reservations& reservations = cluster.reservations;
  const bool due = reservations.times_out_at().value_or(kNoKnownEnd) <= cluster.now.boot;
  if (std::exchange(reservations.timing_out, due) || due) reservations.crowded_out.clear();
  if (!due) return;
  std::erase_if(reservations.held, [](const Reservation& each) { return !each.certain; });
  pending.activate_all();
  pending.preemption_throttle.search_now(cluster.now.boot);
}

void renew_reservations(Cluster& cluster, PendingQueue& pending) {
  Reservations& reservations = cluster.reservations;
  const std::uint64_t version = cluster.expected_ends().version();
  const bool ends_changed = std::exchange(reservations.version, version) != version ||
                            has_shared_capacity_changed(cluster.accounts(), reservations);
  for (std::set<std::string>* denied : {&reservations.never_fitting, &reservations.crowded_out}) {
    // Beyond that size, most of these shapes are no longer pending.
    if (ends_changed || denied->size() > 2 * pending.shape_count()) denied->clear();
  }
  // The pod that such a gang needs may have come.
  if (!reservations.stale.empty()) {
    std::erase_if(reservations.never_fitting,
                  [&](const std::string& shape) { return pending.has_required_affinity(shape); });
  }
  ChangedAccounts changed;
  for (auto each = reservations.held.begin(); each != reservations.held.end();) {
    Renewal renewal = renew(cluster, pending, *each, ends_changed);
    if (renewal != Renewal::kSame) add_reserved_accounts(cluster.accounts(), *each, changed);
    if (renewal >= Renewal::kOutdated) reservations.crowded_out.clear();
    if (renewal == Renewal::kOutdated) {
      if (Result<Reservation, Denial> fresh = reservation_for(cluster, pending, each->gang)) {
        *each = std::move(*fresh);
      } else {
        renewal = Renewal::kLapsed;
      }
    }
    each = renewal == Renewal::kLapsed ? reservations.held.erase(each) : std::next(each);
  }
  reservations.stale.clear();
  reservations.stale_quotas.clear();
  pending.activate(cluster, changed);
}

}  // namespace picket::sched
