#include "sched/state/cluster.h"

#include <algorithm>

#include "sched/admission/priority_classes.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

Ref group_ref(const Pod& pod) { return {Kind::kPodGroup, pod.metadata.name_space, group_named_by(pod)}; }

std::optional<Seconds> delay_of(const Object* object) {
  if (object == nullptr) return std::nullopt;
  const Pod* pod = object_cast<Pod>(object);
  // A teardown is timed from its start, in case its node falls silent on the way.
  if (pod != nullptr &&
      (pod->status.task == TaskStatus::kReleasing || pod->status.task == TaskStatus::kUnknown)) {
    if (is_deleted(*pod)) return pod->metadata.deletion_grace;
    if (has_outcome(*pod)) return pod->spec.grace;
  }
  const StartBackoff* start_backoff = start_backoff_in(*object);
  if (start_backoff != nullptr && start_backoff->backing_off) return backoff_of(*start_backoff);
  return std::nullopt;
}

// One step of SplitMix64.
std::uint64_t next_of(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

}  // namespace

Cluster::Cluster(std::vector<Object> stored, Revision revision, Seed seed, Now start)
    : now(start), entropy_(seed), records_(revision) {
  // Pods come last, after the gangs that they join.
  const auto pods =
      std::ranges::partition(stored, [](const Object& each) { return kind_of(each) != Kind::kPod; });
  members_.reserve(pods.size());
  for (Object& object : stored) index(records_.load(std::move(object)));

  for (const Kind kind : {Kind::kNamespace, Kind::kQueue}) {
    Object object = blank(kind);
    metadata_of(object).name = ObjectName(kDefaultName);
    if (records_.find(ref_of(object)) == nullptr) add(std::move(object));
  }
  for (const Object object : system_classes()) {
    if (records_.find(ref_of(object)) == nullptr) add(object);
  }
  recount_waiting();
}

Serial Cluster::add(Object object) {
  Metadata& metadata = metadata_of(object);
  metadata.uid = new_uid();
  metadata.created_at = now.wall;
  metadata.created_in = {};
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

std::uint64_t Cluster::random() { return next_of(entropy_[0]); }

// A version 8 UUID: the revision, then 74 random bits. Records are stored by UID, and in this order those
// that change together share pages.
Uid Cluster::new_uid() {
  const std::uint64_t order = records_.revision().next().value & 0xFFFF'FFFF'FFFFU;
  const std::uint64_t high = next_of(entropy_[0]);
  const std::uint64_t low = next_of(entropy_[1]);
  return Uid(fmt::format("{:08x}-{:04x}-8{:03x}-{:04x}-{:012x}", order >> 16U, order & 0xFFFFU, high & 0xFFFU,
                         (low >> 50U) | 0x8000U, low & 0xFFFF'FFFF'FFFFU));
}

void Cluster::index(const Change& change) {
  const Object* before = change.before.get();
  const Object* after = change.after.get();
  const Object& either = after != nullptr ? *after : *before;
  std::visit([&]<class T>(const T&) { index(std::get_if<T>(before), std::get_if<T>(after)); }, either);
  const Kind kind = kind_of(either);
  if (kind == Kind::kNode || kind == Kind::kQueue || kind == Kind::kResourceQuota)
    accounts_.mark_settings_changed();
  if (kind == Kind::kVolcanoJob || kind == Kind::kPodGroup)
    recounted_.push_back(metadata_of(either).created_in);
  if (kind == Kind::kPod) jobs.follow(object_cast<Pod>(before), object_cast<Pod>(after));
  if (kind == Kind::kConfigMap || kind == Kind::kSecret) {
    for (const auto& [serial, gang] : gangs_) {
      if (gang.name_space == metadata_of(either).name_space && gang.unplaced() > 0) dirty_.insert(serial);
    }
  }
  relist_candidates();
  timetable.note(change);
  if (delay_of(before) != delay_of(after)) set_timer(metadata_of(either).created_in, delay_of(after));
  if (const Pod* pod = object_cast<Pod>(&either))
    after != nullptr ? time_taints(*pod) : taint_timers_.forget(pod->metadata.created_in);
}

void Cluster::index(const Namespace* before, const Namespace* after) {
  const NamespaceName name((after != nullptr ? after : before)->metadata.name.text);
  tally(terminating_, name, after != nullptr && after->status.phase == NamespacePhase::kTerminating ? 1 : -1);
  if (after == nullptr) accounts_.remove_namespace(name);
}

void Cluster::index(const Node* before, const Node* after) {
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
  expected_ends_.note_settings_changed();
}

void Cluster::index(const Queue* before, const Queue* after) {
  const QueueName name((after != nullptr ? after : before)->metadata.name.text);
  const bool was_open = accounts_.queue(name).settings.open;
  accounts_.set_queue(name, after);
  expected_ends_.note_settings_changed();
  if (accounts_.queue(name).settings.open == was_open) return;
  for (const auto& [serial, gang] : gangs_) {
    if (gang.queue == name) dirty_.insert(serial);
  }
}

void Cluster::index(const VolcanoJob* before, const VolcanoJob* after) {
  const Serial serial = (after != nullptr ? after : before)->metadata.created_in;
  dirty_.insert(serial);
  jobs.follow(before, after, now.boot);
  if (after == nullptr) {
    gangs_.erase(serial);
    promised_gangs_.erase(serial);
  } else if (before == nullptr) {
    gangs_.emplace(serial, Gang::of(*after, accounts_.dimensions))
        .first->second.follow({}, after->status.results);
  } else {
    gangs_.at(serial).follow(*after);
    gangs_.at(serial).follow(before->status.results, after->status.results);
  }
}

void Cluster::index(const PodGroup* before, const PodGroup* after) {
  const Metadata& metadata = (after != nullptr ? after : before)->metadata;
  dirty_.insert(metadata.created_in);
  if (after != nullptr) gangs_[metadata.created_in].follow(*after);
  if (before != nullptr && after != nullptr) return;

  // Pods may come before their group, and outlast it.
  const auto named = group_pods_.find({Kind::kPodGroup, metadata.name_space, metadata.name});
  if (named != group_pods_.end()) {
    for (const Serial pod : named->second) {
      leave_gang(records_.pod(pod));
      join_gang(records_.pod(pod));
    }
  }
  if (after == nullptr) gangs_.erase(metadata.created_in);
}

void Cluster::index(const Pod* before, const Pod* after) {
  if (before != nullptr && after != nullptr && is_relabelled(*before, *after)) {
    index(before, nullptr);
    before = nullptr;
  }
  const Serial serial = (after != nullptr ? after : before)->metadata.created_in;
  Member& member = members_[serial];
  if (before == nullptr) member.requirements = requirements_for(*after);
  accounts_.change_pod(before, after, *member.requirements);
  expected_ends_.change_pod(before, after, *member.requirements, now.boot);
  for (const Pod* pod : {before, after}) {
    if (pod == nullptr || reservations.held.empty()) continue;
    reservations.stale.insert(charges_of(*pod).node);
    reservations.stale_quotas.insert(pod->metadata.name_space);
  }
  if (before != nullptr) {
    leave_gang(*before);
    count_in_indexes(*before, -1);
  }
  if (after == nullptr) {
    members_.erase(serial);
    return;
  }
  join_gang(*after);
  count_in_indexes(*after, 1);
}

// Whether it needs another demand.
bool Cluster::is_relabelled(const Pod& before, const Pod& after) {
  if (!after.status.replica || is_unplaced(before) == is_unplaced(after))
    return before.metadata.labels != after.metadata.labels ||
           before.metadata.annotations != after.metadata.annotations;
  return requirements_for(after) != members_.at(after.metadata.created_in).requirements;
}

// A Job's pod is placed by its template's labels. Once it is on a node, its own count.
std::shared_ptr<const PodRequirements> Cluster::requirements_for(const Pod& pod) {
  const std::optional<Replica>& replica = pod.status.replica;
  if (const auto job = replica ? gangs_.find(replica->job) : gangs_.end(); job != gangs_.end()) {
    const std::shared_ptr<const PodRequirements>& common = job->second.part_of(replica->role).requirements;
    const Labels& own = pod.metadata.labels;
    const Labels& shared = common->identity.labels;
    const bool same =
        own.size() == shared.size() + own.count(kIndexLabel) && std::ranges::includes(own, shared);
    const bool own_ports = replica->has_peer_list && rules_of({}, pod.spec).ports != common->rules.ports;
    if ((same && !own_ports) || is_unplaced(pod)) return common;
  }
  return requirements_of(pod.metadata, pod.spec, pod.status.pinned, accounts_.dimensions);
}

void Cluster::time_taints(const Pod& pod) {
  const Serial serial = pod.metadata.created_in;
  if (is_unplaced(pod) || is_deleted(pod) || has_outcome(pod)) return taint_timers_.forget(serial);
  const std::vector<Taint>& taints = accounts_.nodes().at(pod.spec.node).taints;
  if (pod.status.task == TaskStatus::kUnknown) return taint_timers_.follow_unreachable(pod, taints, now.boot);
  taint_timers_.follow(serial, requirements(serial).rules, taints, now.boot);
}

void Cluster::join_gang(const Pod& pod) {
  const Serial serial = pod.metadata.created_in;
  Serial& gang = members_.at(serial).gang;
  if (pod.status.replica) {
    gang = pod.status.replica->job;
  } else if (const Object* group = records_.find(group_ref(pod))) {
    gang = metadata_of(*group).created_in;
  } else {
    gang = serial;
    gangs_.emplace(serial, Gang::alone(pod));
  }
  count_in_gang(pod, 1);
}

void Cluster::leave_gang(const Pod& pod) {
  count_in_gang(pod, -1);
  gangs_.erase(pod.metadata.created_in);
}

void Cluster::count_in_gang(const Pod& pod, std::int32_t count) {
  const Member& member = members_.at(pod.metadata.created_in);
  const auto gang = gangs_.find(member.gang);
  if (gang == gangs_.end()) return;
  gang->second.add(pod, member.requirements, count);
  dirty_.insert(member.gang);
  if (recounted_.empty() || recounted_.back() != member.gang) recounted_.push_back(member.gang);
  tally(promised_gangs_, member.gang, gang->second.promised > 0 ? 1 : -1);
}

void Cluster::count_in_indexes(const Pod& pod, std::int32_t count) {
  const Serial serial = pod.metadata.created_in;
  if (const Ref group = group_ref(pod); !group.name.empty()) {
    tally(group_pods_[group], serial, count);
    if (group_pods_[group].empty()) group_pods_.erase(group);
  }
  if (pod.status.eviction && pod.status.eviction->claimant && pod.status.teardown) {
    preemption_candidates_.count_stuck(*pod.status.eviction, count);
    dirty_.insert(pod.status.eviction->claimant);
  }
  if (is_starting(pod)) {
    StartBarrier& barrier_of = starters_[pod.status.start->id];
    tally(barrier_of.pods, serial, count);
    if (pod.status.start->barrier == Barrier::kPrepared) barrier_of.prepared += count;
    if (barrier_of.pods.empty()) starters_.erase(pod.status.start->id);
  }
}

// Only once a change is through: a pod that is counted out and in again must not restart its gang's timer.
void Cluster::relist_candidates() {
  for (const Serial serial : recounted_) {
    const auto gang = gangs_.find(serial);
    waiting_list_.note(serial, gang == gangs_.end() ? nullptr : &gang->second);
    gang == gangs_.end()
        ? preemption_candidates_.forget(serial)
        : preemption_candidates_.follow(gang->second, metadata_of(records_.at(serial)), now.boot);
  }
  recounted_.clear();
}

std::set<Serial> Cluster::take_dirty() {
  recount_waiting();
  return std::exchange(dirty_, {});
}

void Cluster::recount_waiting() {
  for (const Serial serial : dirty_) {
    if (const auto old = waiting_.extract(serial))
      accounts_.add_waiting(old.mapped().first, old.mapped().second, -1);
    const auto found = gangs_.find(serial);
    if (found == gangs_.end() || found->second.unplaced() + found->second.leaving == 0) continue;
    const Gang& gang = found->second;
    if (gang.halted || !gang.missing_group.empty() || !accounts_.queue(gang.queue).settings.open) continue;
    // Or a queue's share would dip while its victims stop, and others would take what it then reclaims.
    ResourceVector requests = gang.returning;
    for (const auto& [key, part] : gang.parts) requests.add(part.requirements->requests, part.unplaced);
    const auto added = waiting_.try_emplace(serial, gang.queue, requests.nonzero()).first;
    accounts_.add_waiting(gang.queue, added->second.second, 1);
  }
}

const Cluster::StartBarrier* Cluster::barrier_of(Revision start) const {
  const auto found = starters_.find(start);
  return found == starters_.end() ? nullptr : &found->second;
}

void Cluster::set_timer(Serial serial, std::optional<Seconds> delay) {
  if (const auto old = deadlines_.extract(serial)) timers_.erase({old.mapped(), serial});
  if (!delay) return;
  deadlines_.emplace(serial, now.boot + *delay);
  timers_.emplace(now.boot + *delay, serial);
}

std::optional<Serial> Cluster::take_due() {
  if (timers_.empty() || timers_.begin()->first > now.boot) return std::nullopt;
  const Serial serial = timers_.begin()->second;
  set_timer(serial, std::nullopt);
  return serial;
}

std::optional<Instant> Cluster::wake_at() const {
  std::optional<Instant> first = preemption_candidates_.wake_at();
  if (!timers_.empty()) first = std::min(timers_.begin()->first, first.value_or(Instant::max()));
  if (const TaintTimers::Due* due = taint_timers_.first()) first = std::min(due->at, first.value_or(due->at));
  if (const std::optional<Instant> at = jobs.wake_at()) first = std::min(*at, first.value_or(*at));
  if (const std::optional<Instant> at = reservations.wake_at()) first = std::min(*at, first.value_or(*at));
  return first;
}

}  // namespace picket::sched
