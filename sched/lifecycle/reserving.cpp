#include "sched/lifecycle/reserving.h"

#include <algorithm>

#include "sched/placement/holds.h"
#include "sched/placement/hope.h"
#include "sched/placement/pools.h"
#include "sched/placement/quota.h"

namespace picket::sched {
namespace {

// Gangs that wait for different kinds of node should not wait for each other, but each idles some room.
constexpr std::ptrdiff_t kReservationsOnNodesMax = 4;

enum class Denial : std::uint8_t { kHopeless, kCrowdedOut };

bool could_be_allowed(const Cluster& cluster, const Need& need) {
  const std::optional<Obstacle> obstacle = check_quota(cluster.ledger(), need, Horizon::kSoon, false);
  if (obstacle && std::holds_alternative<Unspecified>(*obstacle)) return false;
  return std::ranges::all_of(kLevels,
                             [&](Level level) { return hope_at(cluster, need, level) == Hope::kInTime; });
}

// Sets its level and its draws. What it has lent to pods that backfill does not make a pool too full.
void weigh_pools(const Cluster& cluster, const Need& need, Reservation& reservation) {
  const Instant lent_until = reservation.certain ? reservation.until : Instant::min();
  const Level before = std::exchange(reservation.level, Level::kCluster);
  reservation.draws.clear();
  for (const Pool& pool : pools_of(cluster.ledger(), need)) {
    if (pool.level > reservation.level) return;
    Wait wait = wait_for_pool(cluster, need, pool);
    if (wait.over_at > (pool.level < before ? lent_until : Instant::min())) reservation.level = pool.level;
    reservation.draws[pool] = {asked_of(cluster.ledger(), need, pool), std::move(wait)};
  }
}

void set_until(const Cluster& cluster, Reservation& reservation) {
  Instant latest = Instant::min();
  for (const auto& [pool, draw] : reservation.draws) latest = std::max(latest, draw.wait.over_at);
  for (const auto& [node, site] : reservation.sites) latest = std::max(latest, site.wait.over_at);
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

Result<Reservation, Denial> reservation_for(const Cluster& cluster, const Line& line, Serial gang) {
  const Need need = need_of(cluster, gang).value();
  if (!could_be_allowed(cluster, need)) return fail(Denial::kHopeless);
  const Holds earlier(cluster, need, Horizon::kSoon);
  if (earlier.allow(need) == 0) return fail(Denial::kCrowdedOut);

  Reservation reservation{gang,
                          need.shape(),
                          need.name_space,
                          need.queue,
                          precedence_of(cluster.ledger(), need),
                          line.waiting_since(gang)};
  weigh_pools(cluster, need, reservation);
  Trial trial(cluster.ledger());
  std::ptrdiff_t rivals = 0;
  if (reservation.level == Level::kCluster) {
    rivals = std::ranges::count(earlier.all(), Level::kCluster, &Reservation::level);
    if (rivals >= kReservationsOnNodesMax) return fail(Denial::kCrowdedOut);
    earlier.seat_in(trial);
  }
  const std::optional<Plan> plan = seat_in_time(cluster, trial, need);
  if (!plan) return fail(rivals > 0 ? Denial::kCrowdedOut : Denial::kHopeless);

  for (std::size_t i = 0; reservation.level == Level::kCluster && i < plan->size(); ++i) {
    for (const auto& [node, count] : (*plan)[i])
      reservation.sites[node].pods.emplace_back(need.batches[i].demand, count);
  }
  for (auto& [node, site] : reservation.sites)
    site.wait = wait_for_site(cluster, node, site).value_or(Wait{kNoKnownEnd});
  set_until(cluster, reservation);
  if (cluster.reservations.giving_way && !reservation.certain) return fail(Denial::kCrowdedOut);
  return reservation;
}

enum class Renewal : std::uint8_t { kSame, kChanged, kOutdated, kLapsed };

// Whether pods have changed where it keeps anything. Those of any namespace may draw on a queue's pools.
bool is_stale(const Reservations& book, const Reservation& reservation) {
  const auto is_shared = [](const auto& draw) { return draw.first.level != Level::kQuota; };
  const auto is_site = [&](const NodeName& node) { return reservation.sites.contains(node); };
  return book.stale_quotas.contains(reservation.name_space) || std::ranges::any_of(book.stale, is_site) ||
         (!book.stale.empty() && std::ranges::any_of(reservation.draws, is_shared));
}

// It keeps its nodes for as long as they will do, so that what has drained is not lost.
Renewal renew(const Cluster& cluster, const Line& line, Reservation& reservation, bool upset) {
  if (!line.contains(reservation.gang) || line.shape_of(reservation.gang) != reservation.shape ||
      line.is_held_up(reservation.gang))
    return Renewal::kLapsed;
  if (!upset && !is_stale(cluster.reservations, reservation)) {
    if (!reservation.certain) set_until(cluster, reservation);
    return Renewal::kSame;
  }
  const Need need = need_of(cluster, reservation.gang).value();
  if (precedence_of(cluster.ledger(), need) != reservation.precedence) return Renewal::kLapsed;
  if (upset && (reservation.sites.empty() || !could_be_allowed(cluster, need))) return Renewal::kOutdated;

  const Level level = reservation.level;
  const Instant lent_until = reservation.certain ? reservation.until : Instant::min();
  const std::map<Pool, Reservation::Draw> draws = std::exchange(reservation.draws, {});
  weigh_pools(cluster, need, reservation);
  if (reservation.level != level) return Renewal::kOutdated;
  bool same = std::ranges::equal(draws, reservation.draws, [](const auto& a, const auto& b) {
    return a.second.wait.awaited == b.second.wait.awaited;
  });
  for (auto& [node, site] : reservation.sites) {
    if (!upset && !cluster.reservations.stale.contains(node)) continue;
    std::optional<Wait> wait = wait_for_site(cluster, node, site);
    if (!wait) return Renewal::kOutdated;
    same = same && wait->awaited == site.wait.awaited;
    site.wait = std::move(*wait);
  }
  set_until(cluster, reservation);
  const bool lends_longer = reservation.certain && reservation.until > lent_until;
  return same && !lends_longer ? Renewal::kSame : Renewal::kChanged;
}

void add_reach(const Ledger& ledger, const Reservation& reservation, Touched& touched) {
  for (const auto& [node, site] : reservation.sites) touched.nodes.insert(node);
  if (!ledger.name_space(reservation.name_space).quotas.empty())
    touched.quotas.insert(reservation.name_space);
  if (!ledger.queue(reservation.queue).terms.capability.empty()) touched.queues.insert(reservation.queue);
}

}  // namespace

bool reserve_ahead_of(Cluster& cluster, Line& line, Serial gang) {
  Reservations& book = cluster.reservations;
  const std::size_t before = book.held.size();
  // Each shape that proves hopeless brings another to the front.
  for (bool again = true; std::exchange(again, false);) {
    for (const Serial passed : line.ahead_of(gang, cluster.now.boot - kReservationDelay, book.hopeless)) {
      const std::string& shape = line.shape_of(passed);
      if (book.crowded_out.contains(shape) || book.of(shape) != nullptr) continue;
      if (Result<Reservation, Denial> made = reservation_for(cluster, line, passed)) {
        const auto place = std::ranges::find_if(book.held, [&](const Reservation& each) {
          return each.yields_to(made->queue, made->precedence);
        });
        book.held.insert(place, std::move(*made));
        line.call_up(passed);  // It no longer fares as the others at its hurdle do.
      } else if (made.error() == Denial::kHopeless) {
        book.hopeless.insert(shape);
        again = true;
      } else {
        book.crowded_out.insert(shape);
      }
    }
  }
  return book.held.size() > before;
}

void give_way_if_due(Cluster& cluster, Line& line) {
  Reservations& book = cluster.reservations;
  const bool due = book.gives_way_at().value_or(kNoKnownEnd) <= cluster.now.boot;
  if (std::exchange(book.giving_way, due) || due) book.crowded_out.clear();
  if (!due) return;
  std::erase_if(book.held, [](const Reservation& each) { return !each.certain; });
  line.call_up_all();
  line.searches.hasten(cluster.now.boot);
}

void renew_reservations(Cluster& cluster, Line& line) {
  Reservations& book = cluster.reservations;
  const std::uint64_t version = cluster.departures().version();
  const bool upset = std::exchange(book.version, version) != version;
  for (std::set<std::string>* denied : {&book.hopeless, &book.crowded_out}) {
    // Beyond that size, most of them have left the line.
    if (upset || denied->size() > 2 * line.shape_count()) denied->clear();
  }
  Touched touched;
  for (auto each = book.held.begin(); each != book.held.end();) {
    Renewal renewal = renew(cluster, line, *each, upset);
    if (renewal != Renewal::kSame) add_reach(cluster.ledger(), *each, touched);
    if (renewal >= Renewal::kOutdated) book.crowded_out.clear();
    if (renewal == Renewal::kOutdated) {
      if (Result<Reservation, Denial> fresh = reservation_for(cluster, line, each->gang)) {
        *each = std::move(*fresh);
      } else {
        renewal = Renewal::kLapsed;
      }
    }
    each = renewal == Renewal::kLapsed ? book.held.erase(each) : std::next(each);
  }
  book.stale.clear();
  book.stale_quotas.clear();
  line.call_up(cluster, touched);
}

}  // namespace picket::sched
