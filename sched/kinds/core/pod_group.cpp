#include "sched/kinds/core/pod_group.h"

#include <algorithm>

#include "sched/explain/messages.h"
#include "sched/queue/queue_limits.h"

namespace picket::sched {
namespace {

// What the nodes and the queue could give a gang of one resource, wherever it lies.
Amount within_reach(const ResourceAccounts& accounts, const Gang& gang, const ResourceName& resource) {
  const std::vector<ResourceAmount> totals = accounts.total().nonzero();
  const auto total = std::ranges::find(totals, resource, [&](const ResourceAmount& each) {
    return accounts.dimensions.resource(each.dimension);
  });
  if (total == totals.end()) return {};
  Amount left = accounts.in_service(total->dimension, Horizon::kSoon);
  for (const auto& [name, queue] : accounts.queues()) left -= queue.used_soon(total->dimension);
  for (const QueueLimit limit : {QueueLimit::kCapability, QueueLimit::kGuarantees}) {
    for (const ResourceAmount& item : left_in_queue(accounts, gang.queue, limit, Horizon::kSoon)) {
      if (item.dimension == total->dimension) left = std::min(left, item.amount);
    }
  }
  return std::max(left, Amount()) + gang.held[total->dimension];
}

// Operators wait for Inqueue before they make a group's pods, so it cannot depend on those.
bool is_enqueued(const ResourceAccounts& accounts, const PodGroup& group, const Gang& gang) {
  if (gang.promised > 0) return true;
  if (!accounts.queue(gang.queue).settings.open) return false;
  return std::ranges::all_of(group.spec.min_resources, [&](const auto& wanted) {
    const Result<QuotaKey> key = parse_quota_key(wanted.first);
    const bool is_request = key && key->measure == QuotaKey::Measure::kRequests;
    if (!is_request && !is_extended(wanted.first)) return true;
    return wanted.second.amount() <= within_reach(accounts, gang, is_request ? key->resource : wanted.first);
  });
}

Condition unschedulable(const PendingReason& pending_reason) {
  const auto* few = std::get_if<TooFewMembers>(&pending_reason);
  const char* reason = few == nullptr      ? "NotEnoughResources"
                       : few->role.empty() ? "NotEnoughTasks"
                                           : "NotEnoughPodsOfTask";
  return {"Unschedulable", "True", reason, render(pending_reason).message};
}

}  // namespace

void derive_status(const Cluster& cluster, const std::optional<PendingReason>& pending_reason,
                   PodGroup& group) {
  const Gang& gang = cluster.gangs().at(group.metadata.created_in);
  const MemberCounts& members = gang.members;
  PodGroupStatus& status = group.status;
  status.running = members.running;
  status.succeeded = members.succeeded;
  status.failed = members.failed;
  if (members.ready + members.failed >= std::max(gang.minimum, 1)) {
    const bool over = members.pending + members.running + members.unknown == 0;
    status.phase = over ? PodGroupPhase::kCompleted : PodGroupPhase::kRunning;
    status.conditions = {{"Scheduled", "True", "tasks in gang are ready to be scheduled"}};
    return;
  }
  status.phase =
      is_enqueued(cluster.accounts(), group, gang) ? PodGroupPhase::kInqueue : PodGroupPhase::kPending;
  if (members.running > 0) status.phase = PodGroupPhase::kUnknown;
  if (pending_reason) status.conditions = {unschedulable(*pending_reason)};
}

}  // namespace picket::sched
