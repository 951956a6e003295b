#include "sched/state/gang_index.h"

#include <algorithm>

namespace picket::sched {
namespace {

Ref group_ref(const Pod& pod) { return {Kind::kPodGroup, pod.metadata.name_space, group_named_by(pod)}; }

// Whether the gang lacks members only for want of resources or quota. Bare pods cannot be recreated, so their
// gangs are never evicted for this.
bool is_below_minimum(const Gang& gang) {
  if (!gang.makes_pods || gang.halted || !gang.members.any_live() ||
      gang.starting + gang.promised + gang.leaving > 0)
    return false;
  const auto present = [&](const MemberCounts& count) {
    return count.ready + (gang.may_requeue ? 0 : count.failed);
  };
  return std::ranges::any_of(gang.parts, [&](const auto& each) {
    const PodSet& part = each.second;
    const RoleCount& role = gang.roles.at(part.role);
    return part.unplaced > 0 && (present(gang.members) < gang.minimum || present(role) < role.minimum);
  });
}

}  // namespace

void GangIndex::follow_workload(const Change& change, const Workload& workload, const Records& records,
                                Dimensions& dimensions) {
  const Serial serial = metadata_of(change.latest()).created_in;
  dirty_.insert(serial);
  if (!change.before) gangs_.emplace(serial, Gang::of(*change.after, workload, dimensions));
  if (change.after) gangs_.at(serial).follow(workload);

  // Pods may come before their PodGroup, and outlast it.
  const bool regroups = !workload.makes_pods && !(change.before && change.after);
  if (const auto named = regroups ? group_pods_.find(ref_of(change.latest())) : group_pods_.end();
      named != group_pods_.end()) {
    for (const Serial pod : named->second) {
      leave_gang(records.pod(pod));
      join_gang(records.pod(pod), records);
    }
  }
  if (!change.after) {
    gangs_.erase(serial);
    promised_.erase(serial);
  }
  recounted_.push_back(serial);
}

void GangIndex::set_requirements(Serial pod, std::shared_ptr<const PodRequirements> requirements) {
  members_[pod].requirements = std::move(requirements);
}

void GangIndex::join(const Pod& pod, const Records& records) {
  join_gang(pod, records);
  count_in_indexes(pod, 1);
}

void GangIndex::leave(const Pod& pod) {
  leave_gang(pod);
  count_in_indexes(pod, -1);
}

bool GangIndex::needs_other_requirements(const Pod& before, const Pod& after, Dimensions& dimensions) const {
  if (!after.status.replica || is_unplaced(before) == is_unplaced(after)) {
    return before.metadata.labels != after.metadata.labels ||
           before.metadata.annotations != after.metadata.annotations;
  }
  return requirements_for(after, dimensions) != requirements(after.metadata.created_in);
}

// A replica is placed by its template's labels. Once it is on a node, its own labels count.
std::shared_ptr<const PodRequirements> GangIndex::requirements_for(const Pod& pod,
                                                                   Dimensions& dimensions) const {
  const std::optional<Replica>& replica = pod.status.replica;
  if (const auto job = replica ? gangs_.find(replica->job) : gangs_.end(); job != gangs_.end()) {
    const std::shared_ptr<const PodRequirements>& common = job->second.pod_set_of(replica->role).requirements;
    const Labels& own = pod.metadata.labels;
    const Labels& shared = common->identity.labels;
    const bool same =
        own.size() == shared.size() + own.count(kIndexLabel) && std::ranges::includes(own, shared);
    const bool own_ports = replica->has_peer_list && rules_of({}, pod.spec).ports != common->rules.ports;
    if ((same && !own_ports) || is_unplaced(pod)) return common;
  }
  return requirements_of(pod.metadata, pod.spec, pod.status.pinned, dimensions);
}

void GangIndex::join_gang(const Pod& pod, const Records& records) {
  const Serial serial = pod.metadata.created_in;
  Serial& gang = members_.at(serial).gang;
  if (pod.status.replica) {
    gang = pod.status.replica->job;
  } else if (const Object* group = records.find(group_ref(pod))) {
    gang = metadata_of(*group).created_in;
  } else {
    gang = serial;
    gangs_.emplace(serial, Gang::alone(pod));
  }
  count_in_gang(pod, 1);
}

void GangIndex::leave_gang(const Pod& pod) {
  count_in_gang(pod, -1);
  gangs_.erase(pod.metadata.created_in);
}

void GangIndex::count_in_gang(const Pod& pod, std::int32_t count) {
  const Member& member = members_.at(pod.metadata.created_in);
  const auto gang = gangs_.find(member.gang);
  if (gang == gangs_.end()) return;
  gang->second.add(pod, member.requirements, count);
  dirty_.insert(member.gang);
  if (recounted_.empty() || recounted_.back() != member.gang) recounted_.push_back(member.gang);
  tally(promised_, member.gang, gang->second.promised > 0 ? 1 : -1);
}

void GangIndex::count_in_indexes(const Pod& pod, std::int32_t count) {
  const Serial serial = pod.metadata.created_in;
  if (const Ref group = group_ref(pod); !group.name.empty()) {
    tally(group_pods_[group], serial, count);
    if (group_pods_[group].empty()) group_pods_.erase(group);
  }
  if (pod.status.eviction && pod.status.eviction->preemptor && pod.status.teardown) {
    preemption_candidates_.count_stuck(*pod.status.eviction, count);
    dirty_.insert(pod.status.eviction->preemptor);
  }
}

void GangIndex::update_lists(const Records& records, Timers<Instant>& timers, Instant now) {
  for (const Serial serial : recounted_) {
    const auto found = gangs_.find(serial);
    const Gang* gang = found == gangs_.end() ? nullptr : &found->second;
    waiting_list_.note(serial, gang);
    gang == nullptr ? preemption_candidates_.forget(serial)
                    : preemption_candidates_.follow(*gang, metadata_of(records.at(serial)));
    const Timer timer{TimerPurpose::kBelowMinimum, serial};
    if (gang == nullptr || !is_below_minimum(*gang)) {
      timers.cancel(timer);
    } else if (timers.find(timer) == nullptr) {
      timers.set(timer, now + kBelowMinimumTimeout);
    }
  }
  recounted_.clear();
}

void GangIndex::recount_waiting(ResourceAccounts& accounts) {
  for (const Serial serial : dirty_) {
    if (const auto old = waiting_.extract(serial))
      accounts.add_waiting(old.mapped().first, old.mapped().second, -1);
    const auto found = gangs_.find(serial);
    if (found == gangs_.end() || found->second.unplaced() + found->second.leaving == 0) continue;
    const Gang& gang = found->second;
    if (gang.halted || !gang.missing_group.empty() || !accounts.queue(gang.queue).settings.open) continue;
    // Or a queue's share would dip while its victims stop, and others would take what it then reclaims.
    ResourceVector requests = gang.returning;
    for (const auto& [key, part] : gang.parts) requests.add(part.requirements->requests, part.unplaced);
    const auto added = waiting_.try_emplace(serial, gang.queue, requests.nonzero()).first;
    accounts.add_waiting(gang.queue, added->second.second, 1);
  }
}

}  // namespace picket::sched
