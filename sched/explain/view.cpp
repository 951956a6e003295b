#include "sched/explain/view.h"

#include <algorithm>

#include "sched/explain/app_overviews.h"
#include "sched/explain/image_pulls.h"
#include "sched/explain/silent_nodes.h"
#include "sched/state/quota_status.h"

namespace picket::sched {
namespace {

constexpr std::size_t kWaitingShown = 20;

NodeOverview room_of(const ResourceAccounts& accounts, const Node& node) {
  NodeOverview room{.name = NodeName(node.metadata.name.text),
                    .ready = is_ready(node),
                    .allocatable = node.status.allocatable,
                    .shortfalls = node.status.shortfalls};
  if (node.status.lacks_subnet)
    room.shortfalls.push_back(
        fmt::format("It gives no pod a network of its own: {}.", network_fault_of(node)));
  const NodeAccount& account = accounts.nodes().at(room.name);
  room.cordoned = account.cordoned;
  for (const Dimension each : account.offered) {
    const ResourceName& name = accounts.dimensions.resource(each);
    if (!room.allocatable.contains(name)) continue;
    room.idle[name] = quantity_of(name, account.idle(each));
    room.used[name] = quantity_of(name, account.used[each]);
    room.releasing[name] = quantity_of(name, account.releasing[each]);
    room.stuck[name] = quantity_of(name, account.stuck[each]);
    room.pipelined[name] = quantity_of(name, account.pipelined[each]);
    room.future_idle[name] = quantity_of(name, account.future_idle(each));
  }
  return room;
}

}  // namespace

ResourceList shared_part_of(const ResourceAccounts& accounts, const ResourceVector& room) {
  ResourceList amounts;
  for (const auto& [dimension, amount] : room.nonzero()) {
    if (dimension != kPods && !is_fair_shared(accounts, dimension)) continue;
    const ResourceName& resource = accounts.dimensions.resource(dimension);
    amounts[resource] = quantity_of(resource, amount);
  }
  return amounts;
}

Object View::show(Object object) {
  descriptor_of(object).derive_status(*this, object);
  return object;
}

const FairShares& View::fair_shares() {
  if (!shares_) shares_.emplace(cluster_->accounts());
  return *shares_;
}

std::optional<PendingReason> View::pending_reason_of(Serial gang) {
  return reason_finder_ ? reason_finder_->pending_reason_of(gang) : std::nullopt;
}

std::optional<Explanation> View::explain_job(const Metadata& job, Serial waiting_gang, bool has_silent_pods) {
  if (!reason_finder_) return std::nullopt;
  const std::set<Serial>& pods = cluster_->dependents_of(job);
  if (std::string pull = pull_in(*cluster_, pods); !pull.empty())
    return Explanation{kPulling, std::move(pull)};
  if (std::optional<Explanation> why = waiting_gang ? explain(waiting_gang) : std::nullopt) return why;
  if (has_silent_pods) return Explanation{kNodeSilent, silent_node_of(*cluster_, pods)};
  return std::nullopt;
}

std::optional<Explanation> View::explain(Serial gang) {
  if (!reason_finder_) return std::nullopt;
  const std::optional<PendingReason>& reason = reason_finder_->pending_reason_of(gang);
  return reason ? std::optional(render(*reason)) : std::nullopt;
}

std::vector<QueueOverview> View::queue_overviews() {
  const Records& records = cluster_->records();
  const ResourceAccounts& accounts = cluster_->accounts();
  std::map<QueueName, ResourceVector> stuck;
  for (const Serial pod : accounts.stuck())
    stuck[records.pod(pod).status.queue].add(cluster_->requirements(pod).requests, 1);
  std::vector<QueueOverview> rooms;
  for (const Serial serial : records.list(Kind::kQueue, {})) {
    const Queue queue = object_cast<Queue>(show(records.at(serial)));
    const QueueName name(queue.metadata.name.text);
    rooms.push_back({name, queue.status.state.value_or(QueueState::kOpen), queue.spec.capability,
                     queue.status.deserved, queue.status.allocated,
                     shared_part_of(accounts, accounts.queue(name).releasing),
                     shared_part_of(accounts, stuck[name]), cluster_->waiting_list().count_in(name)});
  }
  return rooms;
}

Overview View::overview(const TimeIsUp& time_is_up) {
  const Records& records = cluster_->records();
  const ResourceAccounts& accounts = cluster_->accounts();
  Overview overview;
  for (const Serial node : records.list(Kind::kNode, {})) {
    overview.nodes.push_back(room_of(accounts, object_cast<Node>(records.at(node))));
  }
  for (const std::string_view status : names(TaskStatus{})) {
    overview.tasks[std::string(status)] = accounts.count(*named<TaskStatus>(status));
  }
  // Force-deleted pods are listed too, or nothing would show who holds their resources.
  for (const Serial serial : accounts.stuck()) {
    const Pod& pod = records.pod(serial);
    overview.stuck.push_back({pod.metadata.name_space, pod.metadata.name, pod.spec.node, *pod.status.teardown,
                              pod.status.tombstone});
  }
  overview.waiting_count = static_cast<std::int32_t>(cluster_->waiting_list().gangs().size());
  for (const auto& [serial, queue] : cluster_->waiting_list().gangs()) {
    if (overview.waiting.size() == kWaitingShown) break;
    const Ref ref = ref_of(records.at(serial));
    const bool skipped = !overview.waiting.empty() && time_is_up && time_is_up();
    Explanation why = skipped ? Explanation{"Waiting", "`picket why` has the reason"}
                              : explain(serial).value_or(Explanation());
    overview.waiting.push_back({ref.kind, ref.name_space, ref.name, std::move(why.reason),
                                std::move(why.message), queue, metadata_of(records.at(serial)).created_at});
  }
  overview.warnings = silent_node_warnings(*cluster_);
  const StateSize& state = cluster_->state_size;
  overview.state = {state.total(), state.limit().bytes, state.limit().set_by};
  if (state.room(StateSize::Bound::kLimit) < state.limit().bytes / 10)
    overview.warnings.push_back(
        fmt::format("New objects are refused at the limit, and {}", state.describe_shortage({}, false)));
  overview.apps = app_overviews(*this, time_is_up);
  overview.queues = queue_overviews();
  for (const Serial serial : records.list(Kind::kResourceQuota, {})) {
    const auto& quota = object_cast<ResourceQuota>(records.at(serial));
    overview.quotas.push_back(
        {quota.metadata.name_space, quota.metadata.name, quota.spec.hard, used_of(*cluster_, quota)});
  }
  return overview;
}

}  // namespace picket::sched
