#include "tests/sim/history.h"

#include <algorithm>

#include "agent/node/pod_spec.h"
#include "base/text.h"
#include "sched/kinds/registry.h"
#include "store/record_table.h"
#include "tests/sim/must.h"

namespace picket::sim {
namespace {

using enum sched::TaskStatus;

bool is_one_of(const sched::Pod& pod, std::initializer_list<sched::TaskStatus> statuses) {
  return std::ranges::count(statuses, pod.status.task) > 0;
}

platform::PodId placement_of(const sched::Pod& pod) {
  return agent::pod_id_of({pod.metadata.uid, pod.status.attempt});
}

store::Key key_in(const store::pb::Key& key) { return {store::RecordKind(key.kind()), key.name()}; }

bool has_same_role(const store::RaftMember& a, const store::RaftMember& b) {
  return a.member == b.member && a.role == b.role;
}

}  // namespace

std::vector<Write> writes_in(const sched::Object& object) {
  std::vector<Write> writes;
  const auto add = [&](const std::string& text) {
    if (const auto number = parse_integer<std::uint64_t>(text)) writes.emplace_back(*number);
  };
  const sched::Labels& labels = sched::metadata_of(object).labels;
  if (labels.contains(kWriteLabel)) add(labels.at(kWriteLabel));
  if (const auto* map = object_cast<sched::ConfigMap>(&object)) {
    for (const auto& [key, value] : map->data) add(key);
  }
  return writes;
}

void History::on_view(agent::MemberId member, const store::View& view, store::sql::Connection& database) {
  if (view.leader) {
    const agent::MemberId first = leaders_.emplace(view.term, view.leader).first->second;
    if (first != view.leader) {
      scene_.require(false, Rule::kOneLeader, "{} and {} both lead term {}", member_name(first),
                     member_name(view.leader), view.term);
    }
  }
  if (view.serving && view.term >= term_) {
    // A leader of a later term may commit an entry and die before any view shows that leader serving.
    scene_.require(view.applied >= index_ || view.term < index_term_, Rule::kNoWriteLost,
                   "a leader serves at entry {} of {}", view.applied, index_);
    if (leader_ && leader_ != member) scene_.saw(Sight::kNewLeader);
    leader_ = member;
    term_ = view.term;
  }
  if (view.applied <= index_) return;
  index_term_ = view.term;
  read_log(database, view.applied);
  const std::vector<store::RaftMember> before = std::exchange(raft_members_, view.raft_members);
  if (std::ranges::equal(before, raft_members_, has_same_role)) return;
  if (std::ranges::count(before, store::Role::kVoter, &store::RaftMember::role) > 3)
    scene_.saw(Sight::kVoterReplaced);
  std::string raft_members;
  for (const store::RaftMember& raft_member : raft_members_)
    raft_members +=
        fmt::format(raft_member.role == store::Role::kVoter ? fmt::runtime(" {}") : fmt::runtime(" ({})"),
                    member_name(raft_member.member));
  scene_.note("   #{} Raft members{}", index_, raft_members);
  scene_.saw(Sight::kChangeOfRoles);
}

void History::read_log(store::sql::Connection& database, store::Index through) {
  const auto take = [&](const store::sql::Row& row) {
    if (row.number(0) != index_.next().value) return;
    index_ = index_.next();
    store::pb::Entry entry;
    PICKET_CHECK(entry.ParseFromString(std::string(row.bytes(1))) && !entry.partial());
    apply(entry.batch());
  };
  must(database.query("SELECT log_index, entry FROM raft_log WHERE log_index > ? AND log_index <= ?",
                      {index_.value, through.value}, take));
  if (index_ == through) return;

  // The entries are compacted already, as a founder's first are.
  index_ = through;
  store::pb::Batch whole;
  std::map<store::Key, store::Record> gone = records_;
  for (const store::Record& record : must(store::RecordTable::replicated(database).read())) {
    *whole.add_puts() = store::encode(record);
    gone.erase(record.key);
  }
  for (const auto& [key, record] : gone) *whole.add_deletes() = store::encode(record).key();
  apply(whole);
}

void History::apply(const store::pb::Batch& batch) {
  scene_.saw(Sight::kCommit);
  for (const store::pb::Key& key : batch.deletes()) {
    records_.erase(key_in(key));
    const auto moves_it = [&](const store::pb::Record& put) { return put.key().name() == key.name(); };
    if (std::ranges::any_of(batch.puts(), moves_it)) continue;  // To its key in a newer format.
    const auto erased = objects_.extract(sched::Uid(key.name()));
    if (!erased) continue;
    const sched::Object& object = erased.mapped();
    scene_.note("   #{} {} {} is erased", index_, key.kind(), sched::metadata_of(object).name);
    if (const auto* pod = object_cast<sched::Pod>(&object)) end_placement(*pod);
    if (const auto* node = object_cast<sched::Node>(&object)) follow_removal(*node);
  }
  std::vector<store::Record> puts;
  for (const store::pb::Record& put : batch.puts()) {
    const store::Record& record = records_[key_in(put.key())] = {key_in(put.key()), put.body()};
    if (put.key().kind() != name_of(sched::Kind::kEvent)) puts.push_back(record);
  }
  std::vector<sched::Object> objects;
  const agent::ReplicatedState changed = must(agent::read_replicated(
      store::scan_of(std::move(puts)), [&](sched::Object object) { objects.push_back(std::move(object)); }));
  for (const auto& [id, member] : changed.members) {
    members_[id] = member.name;
    if (member.address) addressed_.insert(id);
  }
  // A Job comes before its pods.
  std::ranges::stable_partition(objects,
                                [](const sched::Object& each) { return holds<sched::VolcanoJob>(each); });
  for (sched::Object& object : objects) {
    const auto [place, is_new] = objects_.try_emplace(sched::metadata_of(object).uid);
    follow(object, is_new ? nullptr : &place->second);
    place->second = std::move(object);
  }
  check_amounts();
  apps.end_commit(objects_);
}

void History::follow(const sched::Object& object, const sched::Object* before) {
  follow_writes(object, before);
  apps.follow(object, before);
  if (const auto* pod = object_cast<sched::Pod>(&object)) {
    follow_pod(*pod, object_cast<sched::Pod>(before));
  } else if (const auto* job = object_cast<sched::VolcanoJob>(&object)) {
    JobRuns& runs = jobs_[job->metadata.created_in];
    runs.minimum = job->spec.min_available;
    runs.restarts = !job->spec.policies.empty();
    const sched::Role& role = job->spec.roles.front();
    runs.runs_once = !runs.restarts && role.pod.spec.tolerations.empty() && role.replicas == runs.minimum;
    const sched::JobPhase phase = job->status.state.phase;
    if (before != nullptr && object_cast<sched::VolcanoJob>(*before).status.state.phase == phase) return;
    scene_.note("   #{} Job {} is {}", index_, job->metadata.name, name_of(phase));
    if (phase == sched::JobPhase::kCompleted) scene_.saw(Sight::kCompletedJob);
    if (job->status.state.reason == sched::kNodeLost) scene_.saw(Sight::kNodeLost);
  } else if (const auto* node = object_cast<sched::Node>(&object)) {
    scene_.note("   #{} Node {} is {}", index_, node->metadata.name,
                is_ready(*node) ? "ready" : (is_silent(*node) ? "silent" : "away"));
  }
}

// A node that was not yet silent, or that could have been heard in the same step, may have been in touch.
void History::follow_removal(const sched::Node& node) {
  const sched::NodeName name(node.metadata.name.text);
  removed_.insert(name);
  apps.excuse_node(name);
  if (is_silent(node) && lost_for_good_.contains(name)) return;
  for (const auto& [id, placement] : placements_) {
    if (placement.node == name) stopped_on_purpose_.insert(placement.pod);
  }
}

void History::follow_writes(const sched::Object& object, const sched::Object* before) {
  const auto* map = object_cast<sched::ConfigMap>(&object);
  if (map != nullptr && before != nullptr && map->data != object_cast<sched::ConfigMap>(*before).data) {
    const Write last(std::stoul(map->data.at("last")));
    scene_.require(!took_effect(last), Rule::kWritesOnce, "write {} patched the register again", last);
  }
  for (const Write write : writes_in(object)) {
    const bool is_first = effects_.insert(write).second;
    if (is_first) scene_.note("   #{} write {} takes effect", index_, write);
    scene_.require(is_first || before != nullptr, Rule::kWritesOnce, "write {} made a second object", write);
    scene_.require(!refused_.contains(write), Rule::kWritesOnce, "write {} was refused", write);
  }
}

void History::on_refused(Write write) {
  refused_.insert(write);
  scene_.require(!took_effect(write), Rule::kWritesOnce, "write {} took effect, and is refused", write);
}

void History::follow_pod(const sched::Pod& pod, const sched::Pod* before) {
  const sched::PodStatus& status = pod.status;
  if (before == nullptr || before->status.task != status.task) {
    scene_.note("   #{} Pod {} is {} {}", index_, pod.metadata.name, name_of(status.task), pod.spec.node);
    if (status.task == kUnknown) scene_.saw(Sight::kUnknownPod);
    if (status.task == kReleasingFailed) scene_.saw(Sight::kStuckPod);
  }
  if (before != nullptr) {
    if (disruption_of(pod) != nullptr && disruption_of(*before) == nullptr) scene_.saw(Sight::kEviction);
    if (is_unplaced(pod) || before->status.attempt != status.attempt) end_placement(*before);
    scene_.require(!has_outcome(*before) || before->status.phase == status.phase, Rule::kNoRerun,
                   "{} lost its outcome", pod.metadata.name);
  }
  // An eviction whose end nobody has seen does not allow a second copy.
  if (status.eviction) {
    const bool unseen =
        status.teardown && status.teardown->cause == sched::Cause::kNodeUnreachable && !has_outcome(pod);
    if (unseen) stopped_on_purpose_.erase(pod.metadata.uid);
    if (!unseen && (before == nullptr || !before->status.eviction))
      stopped_on_purpose_.insert(pod.metadata.uid);
  }
  if (status.managed && !is_of_app(pod)) follow_index(pod, /*is_new=*/before == nullptr);
  if (is_unplaced(pod)) return;

  Placement& placement = placements_[placement_of(pod)];
  const bool is_new = placement.pod.empty();
  if (is_new) {
    placement = {pod.metadata.uid,
                 fmt::format("{}/{}", pod.metadata.name, status.attempt),
                 pod.spec.node,
                 *status.start,
                 status.replica ? status.replica->job : sched::Serial(),
                 status.replica ? status.replica->index : 0};
  }
  placement.told_to_run |= !waits_at_barrier(pod);
  // A node that is out of touch cannot know that the leader has given up on its pod.
  placement.ended |= has_outcome(pod) && status.reason != sched::kNodeLost;
  if (!status.replica) return;
  JobRuns& job = jobs_[status.replica->job];
  scene_.require(!is_new || job.restarts || !job.succeeded.contains(status.replica->index), Rule::kNoRerun,
                 "{} is placed, and its replica has succeeded", pod.metadata.name);
  if (status.phase == sched::PodPhase::kSucceeded && !is_deleted(pod))
    job.succeeded.insert(status.replica->index);
}

void History::follow_index(const sched::Pod& pod, bool is_new) {
  std::set<std::int32_t>& succeeded = succeeded_indexes_[pod.metadata.owners.at(0).uid];
  const std::int32_t index = pod.status.managed->index;
  scene_.require(!is_new || !succeeded.contains(index), Rule::kNoRerun,
                 "{} is created, and its index has succeeded", pod.metadata.name);
  if (pod.status.phase == sched::PodPhase::kSucceeded && !is_deleted(pod)) succeeded.insert(index);
}

void History::end_placement(const sched::Pod& pod) {
  if (is_unplaced(pod)) return;
  placements_[placement_of(pod)].ended = true;
  if (is_starting(pod) && !is_deleted(pod)) scene_.saw(Sight::kStartCalledOff);
}

void History::check_amounts() {
  std::int64_t charged = 0;
  std::int64_t in_queue = 0;
  std::map<std::string, std::int64_t> idle;
  for (const auto& [uid, object] : objects_) {
    if (const auto* node = object_cast<sched::Node>(&object))
      idle[node->metadata.name.text] += node->status.allocatable.at(sched::ResourceName("cpu")).units();
    const auto* pod = object_cast<sched::Pod>(&object);
    if (pod == nullptr || pod->metadata.name_space.text == kSite) continue;
    if (pod->status.queue.text == "night" && is_one_of(*pod, {kBound, kRunning, kReleasing, kUnknown}))
      ++in_queue;
    if (is_one_of(*pod, {kBound, kRunning, kReleasing, kReleasingFailed, kUnknown}))
      --idle[pod->spec.node.text];
    if (pod->metadata.name_space.text != "team" || pod->status.tombstone) continue;
    if (is_unplaced(*pod) ? !is_managed(*pod) : is_one_of(*pod, {kBound, kRunning, kReleasing, kUnknown}))
      ++charged;
  }
  scene_.require(charged <= kQuotaCpus, Rule::kQuota, "the team has {} CPUs of {}", charged, kQuotaCpus);
  scene_.require(in_queue <= kQueueCpus, Rule::kQuota, "the queue has {} CPUs of {}", in_queue, kQueueCpus);
  for (const auto& [node, cpus] : idle)
    scene_.require(cpus >= 0, Rule::kRoom, "{} has {} CPUs idle", node, cpus);
}

void History::on_started(const platform::PodId& id, const sched::NodeName& node) {
  const Placement& placement = placements_[id];
  scene_.require(placement.told_to_run && placement.node == node, Rule::kWholeGangs,
                 "no commit lets {} run {}", node, pod_name(id));
  check_first_run(placement);
  apps.on_started(id);
  std::int32_t in_start = 0;
  std::int32_t in_job = 0;
  bool elsewhere = false;
  for (const auto& [other_id, other] : placements_) {
    if (other.prepared && other.job == placement.job) ++in_job;
    if (other.start.id != placement.start.id) continue;
    if (other.prepared || other_id == id) ++in_start;
    elsewhere |= other.node != node;
  }
  scene_.require(in_start >= placement.start.size, Rule::kWholeGangs, "{} runs with {} of {} prepared",
                 placement.name, in_start, placement.start.size);
  if (JobRuns& job = jobs_[placement.job]; !std::exchange(job.started, true) && job.minimum > 1) {
    scene_.require(in_job >= job.minimum, Rule::kWholeGangs, "{} runs with {} of its job's {} prepared",
                   placement.name, in_job, job.minimum);
  }
  if (placement.start.size > 1 && starts_.insert(placement.start.id).second)
    scene_.saw(elsewhere ? Sight::kGangAcrossNodes : Sight::kGangOnOneNode);
}

void History::check_first_run(const Placement& placement) {
  JobRuns& job = jobs_[placement.job];
  if (!job.runs_once) return;
  // UIDs are in order of age, and a node that is out of touch may start the older pod later.
  sched::Uid& last = job.last_run[placement.index];
  scene_.require(
      last.empty() || last == placement.pod || stopped_on_purpose_.contains(std::min(last, placement.pod)),
      Rule::kNoUnaskedRerun, "{} runs, and another pod of its replica has", placement.name);
  last = std::max(last, placement.pod);
}

void History::check_unfinished(const platform::PodId& id, const sched::NodeName& node,
                               platform::Restart restart) {
  const Placement& placement = placements_[id];
  // A node that was removed carries on until it hears of that.
  scene_.require(!placement.ended || removed_.contains(node), Rule::kNoRerun, "{} runs {}, which has ended",
                 node, placement.name);
  scene_.require(ran_.insert(placement.pod).second || restart != platform::Restart::kNever, Rule::kNoRerun,
                 "{} runs {} a second time", node, placement.name);
}

bool History::is_member(agent::MemberId member) const {
  return records_.contains(agent::record_of(agent::Member{member}).key);
}

std::vector<store::Record> History::records() const {
  std::vector<store::Record> records;
  records.reserve(records_.size());
  for (const auto& [key, record] : records_) records.push_back(record);
  return records;
}

std::string History::pod_name(const platform::PodId& id) const {
  return placements_.contains(id) ? placements_.at(id).name : id.text;
}

std::string History::member_name(agent::MemberId member) const {
  return members_.contains(member) ? members_.at(member).text : fmt::format("member {}", member);
}

}  // namespace picket::sim
