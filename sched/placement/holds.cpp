#include "sched/placement/holds.h"

#include <algorithm>

#include "sched/placement/pools.h"
#include "sched/placement/queue_limits.h"

namespace picket::sched {
namespace {

bool is_gone_by(const Need& need, Instant now, Instant until) {
  return std::ranges::all_of(need.batches, [&](const Batch& batch) {
    return batch.demand->lifetime && now + *batch.demand->lifetime <= until;
  });
}

// Whether it asks for something that its queue is guaranteed, and for no more of that than is left.
bool is_within_guarantee(const Ledger& ledger, const Need& need) {
  const QueueAccount& queue = ledger.queue(need.queue);
  const Room request = request_of(need);
  bool within = false;
  for (const auto& [each, guarantee] : queue.terms.guarantee) {
    if (request[each].is_zero()) continue;
    if (queue.used_soon(each) + request[each] > guarantee) return false;
    within = true;
  }
  return within;
}

bool shares_level(const Reservation& reservation, const Need& need, Level level) {
  if (level == Level::kQuota) return reservation.name_space == need.name_space;
  return level == Level::kCluster || reservation.queue == need.queue;
}

}  // namespace

Precedence precedence_of(const Ledger& ledger, const Need& need) {
  return {ledger.queue(need.queue).terms.priority, need.rank.priority, need.broken};
}

Holds::Holds(const Cluster& cluster, const Need& need, Horizon horizon)
    : ledger_(&cluster.ledger()), horizon_(horizon) {
  if (cluster.reservations.held.empty()) return;
  std::string shape;  // Most needs are compared with none.
  const auto is_own = [&](const Reservation& each) {
    if (each.queue != need.queue || (need.charges_quota && each.name_space != need.name_space)) return false;
    if (shape.empty()) shape = need.shape();
    return each.shape == shape;
  };
  const Precedence precedence = precedence_of(*ledger_, need);
  const bool guaranteed = is_within_guarantee(*ledger_, need);
  for (const Reservation& each : cluster.reservations.held) {
    if (!need.spare && is_own(each)) break;
    if (!need.spare && each.yields_to(need.queue, precedence)) continue;
    const bool backfills =
        horizon == Horizon::kNow && each.certain && is_gone_by(need, cluster.now.boot, each.until);
    if (!backfills && !(guaranteed && each.queue != need.queue)) reservations_.push_back(&each);
  }
}

bool Holds::drop_those_of(std::span<const QueueName> queues) {
  const auto is_theirs = [&](const Reservation* each) {
    return each->level == Level::kCluster && std::ranges::count(queues, each->queue) > 0;
  };
  return std::erase_if(reservations_, is_theirs) > 0;
}

Room Holds::withheld_in(const Need& need, const Pool& pool) const {
  Room withheld;
  for (const Reservation* each : reservations_) {
    const auto draw = each->draws.find(pool);
    if (draw == each->draws.end() || !shares_level(*each, need, pool.level)) continue;
    withheld.add(draw->second.asked.shares(), 1);
    withheld.add(draw->second.wait.awaited, -1);
  }
  return withheld;
}

std::int32_t Holds::allow(const Need& need, std::int32_t most) const {
  if (reservations_.empty()) return most;
  for (const Pool& pool : pools_of(*ledger_, need)) {
    const Room withheld = withheld_in(need, pool);
    const Room asked = asked_of(*ledger_, need, pool);
    for (const auto& [each, left] : left_in(*ledger_, need, pool, horizon_)) {
      if (!asked[each].is_zero() && !withheld[each].is_zero())
        most = (left - withheld[each]).holds(asked[each], most);
    }
  }
  return most;
}

void Holds::withhold_from(Trial& trial) const {
  seat_in(trial);
  for (const Reservation* each : reservations_) {
    for (const auto& [node, site] : each->sites) trial.expect_back(node, site.wait.awaited);
  }
}

void Holds::withhold_free_from(Trial& trial) const {
  withhold_from(trial);
  for (const Reservation* each : reservations_) {
    for (const auto& [name, site] : each->sites) {
      const NodeAccount& node = ledger_->nodes().at(name);
      for (const auto& [dimension, allocatable] : node.allocatable.shares()) {
        const Amount beyond =
            std::min(node.future_idle(dimension), Amount()) - trial.free(name, dimension, Horizon::kSoon);
        if (beyond > Amount()) trial.expect_back(name, {{dimension, beyond}});
      }
    }
  }
}

void Holds::seat_in(Trial& trial) const {
  for (const Reservation* each : reservations_) {
    for (const auto& [node, site] : each->sites) {
      for (const auto& [demand, count] : site.pods) trial.put(node, *demand, count, Horizon::kSoon);
    }
  }
}

const Reservation* reservation_against(const Cluster& cluster, const Need& need) {
  const Horizon horizon = need.spare ? Horizon::kNow : Horizon::kSoon;
  const Reservation* culprit = nullptr;
  for (Holds holds(cluster, need, horizon); !holds.all().empty(); holds.drop_last()) {
    Trial trial(cluster.ledger());
    holds.withhold_from(trial);
    if (holds.allow(need) > 0 && trial.seat(need, horizon)) break;
    culprit = holds.all().back();
  }
  return culprit;
}

Reserved reserved_by(const Cluster& cluster, const Reservation& reservation) {
  Reserved reserved{ref_of(cluster.records().at(reservation.gang)), reservation.queue};
  reserved.level = reservation.level;
  for (const auto& [node, site] : reservation.sites) reserved.nodes.push_back(node);
  reserved.left = std::max(std::chrono::ceil<Seconds>(reservation.until - cluster.now.boot), Seconds(0));
  reserved.certain = reservation.certain;
  return reserved;
}

}  // namespace picket::sched
