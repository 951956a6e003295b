
#include <algorithm>

#include "sched/explain/messages.h"
#include "sched/explain/view.h"
#include "sched/kinds/core/plain_kind.h"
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

// Fills in the phase, the counts and the condition, in Volcano's terms.
void derive_group_status(const Cluster& cluster, const std::optional<PendingReason>& pending_reason,
                         PodGroup& group) {
  const Gang& gang = cluster.gang(group.metadata.created_in);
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

Verdict<> normalize_kind(PodGroup& group) {
  PodGroupSpec& spec = group.spec;
  const Field at{"spec"};
  PICKET_TRY((at / "minMember").check(check_range(spec.min_member, 0, kReplicasMax)));
  for (const auto& [role, minimum] : spec.min_per_role) {
    const Field field = (at / "minTaskMember")[role.text];
    PICKET_TRY(field.check(check_dns_label(role.text)));
    PICKET_TRY(field.check(check_range(minimum, 0, kReplicasMax)));
  }
  for (const auto& [name, amount] : spec.min_resources) {
    PICKET_TRY((at / "minResources")[name.text].check(check_label_key(name.text)));
  }
  PICKET_TRY(check_class_name(spec.priority_class, at));
  return normalize_queue_name(spec.queue, at);
}

class PodGroupKind final : public Descriptor {
 public:
  constexpr PodGroupKind()
      : Descriptor({.kind = Kind::kPodGroup,
                    .name = "PodGroup",
                    .api_version = "scheduling.volcano.sh/v1beta1",
                    .plural = "podgroups",
                    .short_names = "pg",
                    .tenants = TenantAccess::kWrite,
                    .derived_status = true}) {}

  Verdict<> normalize(Object& object) const override { return normalize_kind(object_cast<PodGroup>(object)); }

  Verdict<> update(Object& stored, Object& object) const override {
    auto& kept = object_cast<PodGroup>(stored);
    auto& given = object_cast<PodGroup>(object);
    if (given.spec.queue != kept.spec.queue) return refuse_change(stored, "spec.queue");
    if (given.spec.priority_class != kept.spec.priority_class)
      return refuse_change(stored, "spec.priorityClassName");
    return take_spec(kept, given);
  }

  std::optional<Submission> submission(Object& object) const override {
    auto& group = object_cast<PodGroup>(object);
    return Submission{.queue = group.spec.queue,
                      .queue_at = {"spec.queue"},
                      .gang_class = {{group.spec.priority_class, {"spec"}, &group.status.rank}}};
  }

  std::vector<std::string*> messages(Object& object) const override {
    std::vector<std::string*> all;
    for (Condition& condition : object_cast<PodGroup>(object).status.conditions)
      all.push_back(&condition.message);
    return all;
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& group = object_cast<PodGroup>(object);
    const auto& conditions = group.status.conditions;
    const bool waits = group.status.phase <= PodGroupPhase::kInqueue && !conditions.empty();
    return {{"STATUS", cell_text(group.status.phase)},
            {"MINMEMBER", std::to_string(group.spec.min_member)},
            {"RUNNING", std::to_string(group.status.running)},
            {"QUEUE", group.spec.queue.text, Cell::Shown::kWide},
            {"WHY", waits ? conditions.back().message : "", Cell::Shown::kIfAny}};
  }

  void derive_status(View& view, Object& object) const override {
    derive_group_status(view.cluster(), view.pending_reason_of(metadata_of(object).created_in),
                        object_cast<PodGroup>(object));
  }

  std::optional<Workload> workload(const Object& object) const override {
    const auto& group = object_cast<PodGroup>(object);
    Workload gang{group.spec.queue, group.status.rank, group.spec.min_member};
    for (const auto& [role, minimum] : group.spec.min_per_role)
      gang.pod_sets.push_back({.name = role, .minimum = minimum});
    return gang;
  }

  std::optional<StartBackoff>* start_backoff(Object& object) const override {
    return &object_cast<PodGroup>(object).status.start_backoff;
  }
};

}  // namespace

const Descriptor& Registration<Kind::kPodGroup>::descriptor() {
  static constexpr PodGroupKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
