#include "sched/lifecycle/reservations.h"

#include <algorithm>

#include "sched/queue/blocking_reservations.h"
#include "sched/queue/eventual_fit.h"
#include "sched/queue/shared_limits.h"
#include "sched/quota/quota_check.h"

namespace picket::sched {
namespace {

// Gangs that wait for different kinds of node should not wait for each other, but each idles some room.
constexpr std::ptrdiff_t kReservationsOnNodesMax = 4;

enum class Denial : std::uint8_t { kNeverFits, kCrowdedOut };

bool could_be_allowed(const Cluster& cluster, const GangRequest& request) {
  const std::optional<PendingReason> obstacle =
      check_quota(cluster.accounts(), request, Horizon::kSoon, false);
  if (obstacle && std::holds_alternative<QuotaMustSpecify>(*obstacle)) return false;
  return std::ranges::all_of(kLimitLevels, [&](LimitLevel level) {
    return eventual_fit_at(cluster, request, level) == EventualFit::kWhenPodsEnd;
  });
}

// Sets its level and its draws. What it has lent to pods that backfill does not make a pool too full.
void update_claims(const Cluster& cluster, const GangRequest& request, Reservation& reservation) {
  const Instant lent_until = reservation.certain ? reservation.until : Instant::min();
  const LimitLevel before = std::exchange(reservation.level, LimitLevel::kCluster);
  reservation.limit_claims.clear();
  for (const SharedLimit& shared_limit : shared_limits_of(cluster.accounts(), request)) {
    if (shared_limit.level > reservation.level) return;
    Availability wait = wait_for_limit(cluster, request, shared_limit);
    if (wait.available_at > (shared_limit.level < before ? lent_until : Instant::min()))
      reservation.level = shared_limit.level;
    reservation.limit_claims[shared_limit] = {asked_of(cluster.accounts(), request, shared_limit),
                                              std::move(wait)};
  }
}

void set_until(const Cluster& cluster, Reservation& reservation) {
  Instant latest = Instant::min();
  for (const auto& [shared_limit, limit_claim] : reservation.limit_claims)
    latest = std::max(latest, limit_claim.wait.available_at);
  for (const auto& [node, node_claim] : reservation.node_claims)
    latest = std::max(latest, node_claim.wait.available_at);
  // With all its room there, it waits for what is not counted, such as a port.
  reservation.certain = latest != kNoKnownEnd && latest != Instant::min();
  if (!reservation.certain) {
    Seconds patience = kFirstGiveWay;
    while (reservation.waiting_since + patience <= cluster.now.boot) patience *= 2;
    // They give way together, at the first one's time, or each could take the room that another lets go.
    const std::vector<Reservation>& held = cluster.reservations.held;
    const auto first = std::ranges::find(held, false, &Reservation::certain);
    const bool follows = first != held.end() && first->gang != reservation.gang;
    latest = follows ? first->until : reservation.waiting_since + patience;
  }
  reservation.until = latest;
}

Result<Reservation, Denial> reservation_for(const Cluster& cluster, const PendingQueue& pending,
                                            Serial gang) {
  const GangRequest request = next_request_of(cluster, gang).value();
  if (!could_be_allowed(cluster, request)) return fail(Denial::kNeverFits);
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
  std::ptrdiff_t rivals = 0;
  if (reservation.level == LimitLevel::kCluster) {
    rivals = std::ranges::count(earlier.all(), LimitLevel::kCluster, &Reservation::level);
    if (rivals >= kReservationsOnNodesMax) return fail(Denial::kCrowdedOut);
    earlier.place_in(trial);
  }
  const std::optional<Plan> plan = place_after_ends(cluster, trial, request);
  if (!plan) return fail(rivals > 0 ? Denial::kCrowdedOut : Denial::kNeverFits);

  for (std::size_t i = 0; reservation.level == LimitLevel::kCluster && i < plan->size(); ++i) {
    for (const auto& [node, count] : (*plan)[i])
      reservation.node_claims[node].pods.emplace_back(request.pod_sets[i].requirements, count);
  }
  for (auto& [node, node_claim] : reservation.node_claims)
    node_claim.wait = wait_for_node(cluster, node, node_claim).value_or(Availability{kNoKnownEnd});
  set_until(cluster, reservation);
  if (cluster.reservations.giving_way && !reservation.certain) return fail(Denial::kCrowdedOut);
  return reservation;
}

enum class Renewal : std::uint8_t { kSame, kChanged, kOutdated, kLapsed };

// Whether pods have changed where it keeps anything. Those of any namespace may draw on a queue's pools.
bool is_stale(const Reservations& book, const Reservation& reservation) {
  const auto is_shared = [](const auto& limit_claim) {
    return limit_claim.first.level != LimitLevel::kQuota;
  };
  const auto is_reserved_node = [&](const NodeName& node) { return reservation.node_claims.contains(node); };
  return book.stale_quotas.contains(reservation.name_space) ||
         std::ranges::any_of(book.stale, is_reserved_node) ||
         (!book.stale.empty() && std::ranges::any_of(reservation.limit_claims, is_shared));
}

// It keeps its nodes for as long as they will do, so that what has drained is not lost.
Renewal renew(const Cluster& cluster, const PendingQueue& pending, Reservation& reservation, bool upset) {
  if (!pending.contains(reservation.gang) || pending.shape_of(reservation.gang) != reservation.shape ||
      pending.is_blocked_by_fifo(reservation.gang))
    return Renewal::kLapsed;
  if (!upset && !is_stale(cluster.reservations, reservation)) {
    if (!reservation.certain) set_until(cluster, reservation);
    return Renewal::kSame;
  }
  const GangRequest request = next_request_of(cluster, reservation.gang).value();
  if (precedence_of(cluster.accounts(), request) != reservation.precedence) return Renewal::kLapsed;
  if (upset && (reservation.node_claims.empty() || !could_be_allowed(cluster, request)))
    return Renewal::kOutdated;

  const LimitLevel level = reservation.level;
  const Instant lent_until = reservation.certain ? reservation.until : Instant::min();
  const std::map<SharedLimit, Reservation::LimitClaim> limit_claims =
      std::exchange(reservation.limit_claims, {});
  update_claims(cluster, request, reservation);
  if (reservation.level != level) return Renewal::kOutdated;
  bool same = std::ranges::equal(limit_claims, reservation.limit_claims, [](const auto& a, const auto& b) {
    return a.second.wait.awaited == b.second.wait.awaited;
  });
  for (auto& [node, node_claim] : reservation.node_claims) {
    if (!upset && !cluster.reservations.stale.contains(node)) continue;
    std::optional<Availability> wait = wait_for_node(cluster, node, node_claim);
    if (!wait) return Renewal::kOutdated;
    same = same && wait->awaited == node_claim.wait.awaited;
    node_claim.wait = std::move(*wait);
  }
  set_until(cluster, reservation);
  const bool lends_longer = reservation.certain && reservation.until > lent_until;
  return same && !lends_longer ? Renewal::kSame : Renewal::kChanged;
}

void add_reach(const ResourceAccounts& accounts, const Reservation& reservation, ChangedAccounts& changed) {
  for (const auto& [node, node_claim] : reservation.node_claims) changed.nodes.insert(node);
  if (!accounts.name_space(reservation.name_space).quotas.empty())
    changed.quotas.insert(reservation.name_space);
  if (!accounts.queue(reservation.queue).terms.capability.empty()) changed.queues.insert(reservation.queue);
}

}  // namespace

bool reserve_ahead_of(Cluster& cluster, PendingQueue& pending, Serial gang) {
  Reservations& book = cluster.reservations;
  const std::size_t before = book.held.size();
  // Each shape that proves hopeless brings another to the front.
  for (bool again = true; std::exchange(again, false);) {
    for (const Serial passed :
         pending.ahead_of(gang, cluster.now.boot - kReservationDelay, book.never_fitting)) {
      const std::string& shape = pending.shape_of(passed);
      if (book.crowded_out.contains(shape) || book.of(shape) != nullptr) continue;
      if (Result<Reservation, Denial> made = reservation_for(cluster, pending, passed)) {
        const auto place = std::ranges::find_if(book.held, [&](const Reservation& each) {
          return each.yields_to(made->queue, made->precedence);
        });
        book.held.insert(place, std::move(*made));
        pending.activate(passed);  // It no longer fares as the others at its hurdle do.
      } else if (made.error() == Denial::kNeverFits) {
        book.never_fitting.insert(shape);
        again = true;
      } else {
        book.crowded_out.insert(shape);
      }
    }
  }
  return book.held.size() > before;
}

void give_way_if_due(Cluster& cluster, PendingQueue& pending) {
  Reservations& book = cluster.reservations;
  const bool due = book.gives_way_at().value_or(kNoKnownEnd) <= cluster.now.boot;
  if (std::exchange(book.giving_way, due) || due) book.crowded_out.clear();
  if (!due) return;
  std::erase_if(book.held, [](const Reservation& each) { return !each.certain; });
  pending.activate_all();
  pending.preemption_throttle.search_now(cluster.now.boot);
}

void renew_reservations(Cluster& cluster, PendingQueue& pending) {
  Reservations& book = cluster.reservations;
  const std::uint64_t version = cluster.expected_ends().version();
  const bool upset = std::exchange(book.version, version) != version;
  for (std::set<std::string>* denied : {&book.never_fitting, &book.crowded_out}) {
    // Beyond that size, most of them have left the line.
    if (upset || denied->size() > 2 * pending.shape_count()) denied->clear();
  }
  ChangedAccounts changed;
  for (auto each = book.held.begin(); each != book.held.end();) {
    Renewal renewal = renew(cluster, pending, *each, upset);
    if (renewal != Renewal::kSame) add_reach(cluster.accounts(), *each, changed);
    if (renewal >= Renewal::kOutdated) book.crowded_out.clear();
    if (renewal == Renewal::kOutdated) {
      if (Result<Reservation, Denial> fresh = reservation_for(cluster, pending, each->gang)) {
        *each = std::move(*fresh);
      } else {
        renewal = Renewal::kLapsed;
      }
    }
    each = renewal == Renewal::kLapsed ? book.held.erase(each) : std::next(each);
  }
  book.stale.clear();
  book.stale_quotas.clear();
  pending.activate(cluster, changed);
}

}  // namespace picket::sched
