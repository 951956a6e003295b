#include "sched/state/cluster.h"

#include <algorithm>

#include "sched/model/pod/restartable.h"
#include "sched/state/taint_timers.h"

namespace picket::sched {
namespace {

// A teardown is timed from its start, in case its node falls silent on the way.
std::optional<Seconds> grace_period_of(const Pod* pod) {
  if (pod == nullptr ||
      (pod->status.task != TaskStatus::kReleasing && pod->status.task != TaskStatus::kUnknown))
    return std::nullopt;
  if (is_deleted(*pod)) return pod->metadata.deletion_grace;
  return has_outcome(*pod) ? std::optional(pod->spec.grace) : std::nullopt;
}

std::optional<Seconds> start_delay_of(const Object* object) {
  const StartBackoff* backoff = object != nullptr ? start_backoff_in(*object) : nullptr;
  return backoff != nullptr && backoff->backing_off ? std::optional(backoff_of(*backoff)) : std::nullopt;
}

}  // namespace

Cluster::Cluster(std::vector<Object> stored, Revision revision, Seed seed, Now start)
    : now(start), entropy_(seed), records_(revision) {
  // Pods come last, after the gangs that they join.
  std::ranges::partition(stored, [](const Object& each) { return !holds<Pod>(each); });
  for (Object& object : stored) index(records_.load(std::move(object)));
  gangs_.recount_waiting(accounts_);
}

Serial Cluster::add(Object object) {
  Metadata& metadata = metadata_of(object);
  metadata.uid = entropy_.uid(records_.revision().next());
  metadata.created_at = now.wall;
  metadata.created_in = {};
  descriptor_of(object).complete(object);
  index(records_.put(std::move(object)));
  return records_.revision();
}

void Cluster::update(Object object) {
  if (object != records_.at(metadata_of(object).created_in)) index(records_.put(std::move(object)));
}

void Cluster::erase(Serial serial) {
  pulls.erase(serial);
  index(records_.erase(serial));
}

std::set<Serial> Cluster::take_dirty() {
  gangs_.recount_waiting(accounts_);
  return gangs_.take_dirty();
}

const Object* Cluster::find_owner(const Pod& pod) const {
  const std::optional<Owner> owner = owner_of(pod);
  return owner ? records_.find(owner->reference->uid) : nullptr;
}

GangController& Cluster::gang_controller(Serial gang) const {
  return dynamic_cast<GangController&>(controllers.of(kind_of(records_.at(gang))));
}

bool Cluster::may_restart(const Pod& pod, Interruption why) const {
  if (is_preemptable(pod.metadata)) return true;
  const Object* owner = find_owner(pod);
  if (owner != nullptr) return controllers.of(kind_of(*owner)).may_restart(*owner, pod, why);
  const Object* gang = records_.find(gang_of(pod.metadata.created_in));
  return gang != nullptr && is_preemptable(metadata_of(*gang));
}

std::optional<Instant> Cluster::wake_at() const {
  const std::optional<Instant> timer = timers.wake_at();
  const std::optional<Instant> reservation = reservations.wake_at();
  return timer && reservation ? std::min(timer, reservation) : std::max(timer, reservation);
}

void Cluster::index(const Change& change) {
  const Object* before = change.before.get();
  const Object* after = change.after.get();
  const Object& object = change.latest();
  const auto index_if = [&]<class T>(std::type_identity<T>) {
    if (holds<T>(object)) index(object_cast<T>(before), object_cast<T>(after));
  };
  index_if(std::type_identity<Pod>());
  index_if(std::type_identity<Namespace>());
  index_if(std::type_identity<Node>());
  index_if(std::type_identity<ResourceQuota>());
  index_if(std::type_identity<Queue>());
  if (holds<ConfigMap>(object) || holds<Secret>(object)) {
    for (const auto& [serial, gang] : gangs()) {
      if (gang.name_space == metadata_of(object).name_space && gang.unplaced() > 0) mark_dirty(serial);
    }
  }
  if (const std::optional<Workload> workload = descriptor_of(object).workload(object))
    gangs_.follow_workload(change, *workload, records_, accounts_.dimensions);
  gangs_.update_lists(records_, timers, now.boot);
  if (const std::optional<Seconds> delay = start_delay_of(after); delay != start_delay_of(before))
    set_timer(timers, {TimerPurpose::kStartBackoff, metadata_of(object).created_in}, now.boot, delay);

  owners_.follow(change);
  if (descriptor_of(object).info.is_job) finished_jobs.follow(change, timers, now.boot);
  controllers.for_each([&](Controller& controller) { controller.observe(*this, change); });
}

void Cluster::index(const Namespace* before, const Namespace* after) {
  const NamespaceName name((after != nullptr ? after : before)->metadata.name.text);
  tally(terminating_, name, after != nullptr && after->status.phase == NamespacePhase::kTerminating ? 1 : -1);
  if (after == nullptr) accounts_.remove_namespace(name);
}

void Cluster::index(const Node* before, const Node* after) {
  accounts_.mark_settings_changed();
  expected_ends_.note_settings_changed();
  if (after == nullptr) {
    const NodeName name(before->metadata.name.text);
    // Their gangs keep their age, and so reserve again elsewhere.
    std::erase_if(reservations.held,
                  [&](const Reservation& each) { return each.node_claims.contains(name); });
    return accounts_.remove_node(name);
  }
  accounts_.set_node(*after);
  if (before == nullptr || before->spec.taints == after->spec.taints) return;
  for (const Serial pod : accounts_.nodes().at(NodeName(after->metadata.name.text)).holders)
    time_taints(records_.pod(pod));
}

void Cluster::index(const ResourceQuota* before, const ResourceQuota* after) {
  after != nullptr ? accounts_.add_quota(*after) : accounts_.remove_quota(*before);
  accounts_.mark_settings_changed();
  expected_ends_.note_settings_changed();
}

void Cluster::index(const Queue* before, const Queue* after) {
  const QueueName name((after != nullptr ? after : before)->metadata.name.text);
  const bool was_open = accounts_.queue(name).settings.open;
  accounts_.set_queue(name, after);
  accounts_.mark_settings_changed();
  expected_ends_.note_settings_changed();
  if (accounts_.queue(name).settings.open == was_open) return;
  for (const auto& [serial, gang] : gangs()) {
    if (gang.queue == name) mark_dirty(serial);
  }
}

void Cluster::index(const Pod* before, const Pod* after) {
  const Serial serial = (after != nullptr ? after : before)->metadata.created_in;
  if (before != nullptr && after != nullptr &&
      gangs_.needs_other_requirements(*before, *after, accounts_.dimensions)) {
    count_pod(before, nullptr);
    count_pod(nullptr, after);
  } else {
    count_pod(before, after);
  }
  if (const std::optional<Seconds> grace = grace_period_of(after); grace != grace_period_of(before))
    set_timer(timers, {TimerPurpose::kGracePeriod, serial}, now.boot, grace);
  after != nullptr ? time_taints(*after) : timers.cancel_all(TimerPurpose::kToleration, serial);
}

void Cluster::count_pod(const Pod* before, const Pod* after) {
  const Serial serial = (after != nullptr ? after : before)->metadata.created_in;
  if (before == nullptr) gangs_.set_requirements(serial, requirements_for(*after));
  const PodRequirements& needs = requirements(serial);
  accounts_.change_pod(before, after, needs);
  expected_ends_.change_pod(before, after, needs, now.boot);
  for (const Pod* pod : {before, after}) {
    if (pod == nullptr || reservations.held.empty()) continue;
    reservations.stale.insert(charges_of(*pod).node);
    reservations.stale_quotas.insert(pod->metadata.name_space);
  }
  if (before != nullptr) {
    gangs_.leave(*before);
    start_barriers_.count(*before, -1);
  }
  if (after == nullptr) return gangs_.forget(serial);
  gangs_.join(*after, records_);
  start_barriers_.count(*after, 1);
}

void Cluster::time_taints(const Pod& pod) {
  const Serial serial = pod.metadata.created_in;
  if (is_unplaced(pod) || is_deleted(pod) || has_outcome(pod))
    return timers.cancel_all(TimerPurpose::kToleration, serial);
  time_tolerations(timers, pod, requirements(serial).rules, accounts_.nodes().at(pod.spec.node).taints,
                   now.boot);
}

}  // namespace picket::sched
