#include "sched/queue/blocking_reservations.h"

#include <algorithm>

#include "sched/queue/queue_limits.h"
#include "sched/queue/shared_limits.h"

namespace picket::sched {
namespace {

bool is_gone_by(const GangRequest& request, Instant now, Instant until) {
  return std::ranges::all_of(request.pod_sets, [&](const PodSetRequest& pod_set) {
    return pod_set.requirements->lifetime && now + *pod_set.requirements->lifetime <= until;
  });
}

// Whether the request asks for a resource that its queue is guaranteed, and stays within that guarantee.
bool is_within_guarantee(const ResourceAccounts& accounts, const GangRequest& request) {
  const QueueAccount& queue = accounts.queue(request.queue);
  const ResourceVector requests = total_requests(request);
  bool within = false;
  for (const auto& [each, guarantee] : queue.settings.guarantee) {
    if (requests[each].is_zero()) continue;
    if (queue.used_soon(each) + requests[each] > guarantee) return false;
    within = true;
  }
  return within;
}

bool shares_level(const Reservation& reservation, const GangRequest& request, LimitLevel level) {
  if (level == LimitLevel::kQuota) return reservation.name_space == request.name_space;
  return level == LimitLevel::kCluster || reservation.queue == request.queue;
}

}  // namespace

Precedence precedence_of(const ResourceAccounts& accounts, const GangRequest& request) {
  return {accounts.queue(request.queue).settings.priority, request.rank.priority, request.below_minimum};
}

BlockingReservations::BlockingReservations(const Cluster& cluster, const GangRequest& request,
                                           Horizon horizon)
    : accounts_(&cluster.accounts()), horizon_(horizon) {
  if (cluster.reservations.held.empty()) return;
  std::string shape;  // Computed lazily: most requests are compared with no reservation.
  const auto is_own = [&](const Reservation& each) {
    if (each.queue != request.queue || (request.charges_quota && each.name_space != request.name_space))
      return false;
    if (shape.empty()) shape = request.shape();
    return each.shape == shape;
  };
  const Precedence precedence = precedence_of(*accounts_, request);
  const bool guaranteed = is_within_guarantee(*accounts_, request);
  for (const Reservation& each : cluster.reservations.held) {
    if (!request.elastic && is_own(each)) break;
    if (!request.elastic && each.yields_to(request.queue, precedence)) continue;
    const bool backfills =
        horizon == Horizon::kNow && each.certain && is_gone_by(request, cluster.now.boot, each.until);
    if (!backfills && !(guaranteed && each.queue != request.queue)) reservations_.push_back(&each);
  }
}

bool BlockingReservations::drop_those_of(std::span<const QueueName> queues) {
  const auto is_theirs = [&](const Reservation* each) {
    return each->level == LimitLevel::kCluster && std::ranges::count(queues, each->queue) > 0;
  };
  return std::erase_if(reservations_, is_theirs) > 0;
}

ResourceVector BlockingReservations::withheld_in(const GangRequest& request,
                                                 const SharedLimit& shared_limit) const {
  ResourceVector withheld;
  for (const Reservation* each : reservations_) {
    const auto limit_claim = each->limit_claims.find(shared_limit);
    if (limit_claim == each->limit_claims.end() || !shares_level(*each, request, shared_limit.level))
      continue;
    withheld.add(limit_claim->second.asked.nonzero(), 1);
    withheld.add(limit_claim->second.availability.awaited, -1);
  }
  return withheld;
}

std::int32_t BlockingReservations::allow(const GangRequest& request, std::int32_t most) const {
  if (reservations_.empty()) return most;
  for (const SharedLimit& shared_limit : shared_limits_of(*accounts_, request)) {
    const ResourceVector withheld = withheld_in(request, shared_limit);
    const ResourceVector asked = asked_of(*accounts_, request, shared_limit);
    for (const auto& [each, left] : left_in(*accounts_, request, shared_limit, horizon_)) {
      if (!asked[each].is_zero() && !withheld[each].is_zero())
        most = (left - withheld[each]).holds(asked[each], most);
    }
  }
  return most;
}

void BlockingReservations::withhold_from(Trial& trial) const {
  place_in(trial);
  for (const Reservation* each : reservations_) {
    for (const auto& [node, node_claim] : each->node_claims)
      trial.expect_back(node, node_claim.availability.awaited);
  }
}

void BlockingReservations::withhold_free_from(Trial& trial) const {
  withhold_from(trial);
  for (const Reservation* each : reservations_) {
    for (const auto& [name, node_claim] : each->node_claims) {
      const NodeAccount& node = accounts_->nodes().at(name);
      for (const auto& [dimension, allocatable] : node.allocatable.nonzero()) {
        const Amount beyond =
            std::min(node.future_idle(dimension), Amount()) - trial.free(name, dimension, Horizon::kSoon);
        if (beyond > Amount()) trial.expect_back(name, {{dimension, beyond}});
      }
    }
  }
}

void BlockingReservations::place_in(Trial& trial) const {
  for (const Reservation* each : reservations_) {
    for (const auto& [node, node_claim] : each->node_claims) {
      for (const auto& [requirements, count] : node_claim.pods) trial.put_unbound(node, *requirements, count);
    }
  }
}

const Reservation* reservation_against(const Cluster& cluster, const GangRequest& request) {
  const Horizon horizon = request.elastic ? Horizon::kNow : Horizon::kSoon;
  const Reservation* culprit = nullptr;
  for (BlockingReservations blocking(cluster, request, horizon); !blocking.all().empty();
       blocking.drop_last()) {
    Trial trial(cluster.accounts());
    blocking.withhold_from(trial);
    if (blocking.allow(request) > 0 && trial.place(request, horizon)) break;
    culprit = blocking.all().back();
  }
  return culprit;
}

Reserved reserved_by(const Cluster& cluster, const Reservation& reservation) {
  Reserved reserved{ref_of(cluster.records().at(reservation.gang)), reservation.queue};
  reserved.level = reservation.level;
  for (const auto& [node, node_claim] : reservation.node_claims) reserved.nodes.push_back(node);
  reserved.left = std::max(std::chrono::ceil<Seconds>(reservation.until - cluster.now.boot), Seconds(0));
  reserved.certain = reservation.certain;
  return reserved;
}

}  // namespace picket::sched
