#include "sched/scheduler.h"

#include <algorithm>

#include "sched/admission/admission.h"
#include "sched/explain/dry_run.h"
#include "sched/explain/gang_report.h"
#include "sched/explain/view.h"
#include "sched/lifecycle/nodes.h"
#include "sched/lifecycle/pods.h"
#include "sched/lifecycle/scheduling_cycle.h"
#include "sched/state/configs.h"

namespace picket::sched {
namespace {

bool has_time_to_live(const Object* job) {
  const std::optional<JobSummary> summary = job != nullptr ? job_summary_of(*job) : std::nullopt;
  return summary && summary->time_to_live;
}

}  // namespace

// It holds serials and no pointers to its own parts, so a copy is independent.
struct Scheduler::State {
  Cluster cluster;
  PendingQueue pending;

  Cluster& at(Now now) {
    cluster.now = now;
    return cluster;
  }
  // What a write answers with. It has not been through a step, so there is no reason yet for it to wait.
  [[nodiscard]] Object written(Serial serial) const {
    return View::without_reasons(cluster).show(cluster.records().at(serial));
  }
};

Scheduler::Scheduler(std::vector<Object> stored, Revision revision, Seed seed, Now now)
    : state_(std::make_unique<State>(State{Cluster(std::move(stored), revision, seed, now)})) {
  add_built_in_objects(state_->cluster);
}

Scheduler::Scheduler(const Scheduler& other) : state_(std::make_unique<State>(*other.state_)) {}

Scheduler::~Scheduler() = default;

void Scheduler::use_zones(Zones zones) { state_->cluster.zones = std::move(zones); }

Verdict<Object> Scheduler::create(Object object, Now now, const Author& author) {
  return state_->written(PICKET_TRY(create_object(state_->at(now), std::move(object), author)));
}

Verdict<Object> Scheduler::replace(Object object, Now now, const Author& author) {
  return state_->written(PICKET_TRY(replace_object(state_->at(now), std::move(object), author)));
}

Verdict<Object> Scheduler::remove(const Ref& ref, const DeleteOptions& options, Now now) {
  const Records& records = state_->cluster.records();
  const Serial serial = metadata_of(*PICKET_TRY(look_up(records, ref))).created_in;
  Object last = state_->written(serial);
  PICKET_TRY(remove_object(state_->at(now), last, options));
  if (records.find(serial) == nullptr) return last;
  return state_->written(serial);
}

void Scheduler::node_heard(const NodeFacts& facts, Now now) { register_node(state_->at(now), facts); }

void Scheduler::node_away(const NodeName& node, Now now) { mark_node_away(state_->at(now), node); }

void Scheduler::node_silent(const NodeName& node, Now now) { mark_node_silent(state_->at(now), node); }

void Scheduler::observe(const NodeName& node, const Report& report, Now now) {
  apply_report(state_->at(now), node, report);
}

void Scheduler::keep_finished_jobs(std::int32_t count) { state_->cluster.finished_jobs.kept_max = count; }

std::vector<Change> Scheduler::step(Now now) {
  Cluster& cluster = state_->at(now);
  Revision scheduled;
  do {
    run_scheduling_cycle(cluster, state_->pending);
    scheduled = revision();
    cluster.controllers.for_each(
        [&](Controller& controller) { controller.reconcile_after_scheduling(cluster); });
  } while (revision() != scheduled);
  return cluster.take_changes();
}

std::optional<Instant> Scheduler::wake_at() const {
  const std::optional<Instant> timer = state_->cluster.wake_at();
  const std::optional<Instant> round = state_->pending.preemption_throttle.wake_at();
  return timer && round ? std::min(timer, round) : std::max(timer, round);
}

std::optional<WallTime> Scheduler::wake_at_wall() const { return state_->cluster.wall_timers.wake_at(); }

std::vector<Ref> Scheduler::gangs_with_reservations() const {
  const Cluster& cluster = state_->cluster;
  std::vector<Ref> gangs;
  gangs.reserve(cluster.reservations.held.size());
  for (const Reservation& each : cluster.reservations.held)
    gangs.push_back(ref_of(cluster.records().at(each.gang)));
  return gangs;
}

bool Scheduler::has_reclaim_protections() const {
  return !state_->cluster.reservations.reclaim_protections.empty();
}

Revision Scheduler::revision() const { return state_->cluster.records().revision(); }

Verdict<Object> Scheduler::peek(const Ref& ref) const {
  return state_->written(metadata_of(*PICKET_TRY(look_up(state_->cluster.records(), ref))).created_in);
}

Verdict<Object> Scheduler::get(const Ref& ref) const {
  return View(state_->cluster).show(*PICKET_TRY(look_up(state_->cluster.records(), ref)));
}

std::vector<Object> Scheduler::list(Kind kind, const NamespaceName& name_space, const Selector& selector,
                                    const Page& page) const {
  const Records& records = state_->cluster.records();
  View view(state_->cluster);
  std::vector<Object> objects;
  records.walk(kind, info(kind).namespaced ? name_space : NamespaceName(), page.after, [&](Serial serial) {
    const Object& object = records.at(serial);
    if (matches(selector, metadata_of(object).labels) && page.admits(object))
      objects.push_back(view.show(object));
    return page.most == 0 || objects.size() < page.most;
  });
  return objects;
}

std::vector<Ref> Scheduler::refs(Kind kind, const NamespaceName& name_space) const {
  const Records& records = state_->cluster.records();
  const std::vector<Serial> serials = records.list(kind, name_space);
  std::vector<Ref> found;
  found.reserve(serials.size());
  for (const Serial serial : serials) found.push_back(ref_of(records.at(serial)));
  return found;
}

std::vector<Object> Scheduler::show(const std::vector<Ref>& refs, bool with_reasons) const {
  View view = with_reasons ? View(state_->cluster) : View::without_reasons(state_->cluster);
  std::vector<Object> objects;
  for (const Ref& ref : refs) {
    if (const Object* object = state_->cluster.records().find(ref)) objects.push_back(view.show(*object));
  }
  return objects;
}

std::vector<Pod> Scheduler::pods_of(const Ref& job) const {
  const Cluster& cluster = state_->cluster;
  const Verdict<const Object*> owner = look_up(cluster.records(), job);
  if (!owner || info(job.kind).owns != Kind::kPod) return {};

  View view(cluster);
  std::vector<Pod> pods;
  for (const Serial serial : cluster.dependents_of(metadata_of(**owner))) {
    const Pod& pod = cluster.records().pod(serial);
    if (!pod.status.tombstone || is_retained(pod)) pods.push_back(object_cast<Pod>(view.show(pod)));
  }
  std::ranges::stable_sort(pods, {}, [&](const Pod& pod) {
    const std::optional<Replica>& replica = pod.status.replica;
    if (!replica) return std::pair(std::size_t{0}, pod.status.managed->index);
    return std::pair(cluster.gangs().at(replica->job).roles.at(replica->role).position, replica->index);
  });
  return pods;
}

Assignment Scheduler::assignment(const Pod& pod) const {
  Assignment assignment = assignment_of(pod).value();
  assignment.has_ttl = has_time_to_live(state_->cluster.find_owner(pod));
  return assignment;
}

std::vector<Assignment> Scheduler::assignments(const NodeName& node) const {
  const Cluster& cluster = state_->cluster;
  const auto account = cluster.accounts().nodes().find(node);
  if (account == cluster.accounts().nodes().end()) return {};
  std::vector<Assignment> assignments;
  for (const std::set<Serial>* pods : {&account->second.holders, &account->second.finished}) {
    for (const Serial pod : *pods) assignments.push_back(assignment(cluster.records().pod(pod)));
  }
  return assignments;
}

std::vector<Config> Scheduler::configs(const std::vector<Assignment>& assignments) const {
  return configs_named_by(state_->cluster.records(), assignments);
}

std::vector<Assignment> Scheduler::assignments_to_resend(const std::vector<Change>& changes) const {
  const Records& records = state_->cluster.records();
  std::vector<Assignment> assignments;
  for (const Serial pod : readers_of_changed(records, changes))
    assignments.push_back(assignment(records.pod(pod)));
  for (const Change& change : changes) {
    if (!change.before || !change.after) continue;
    if (has_time_to_live(change.before.get()) == has_time_to_live(change.after.get())) continue;
    for (const Serial pod : state_->cluster.dependents_of(metadata_of(*change.after))) {
      if (!is_unplaced(records.pod(pod))) assignments.push_back(assignment(records.pod(pod)));
    }
  }
  return assignments;
}

Overview Scheduler::overview() const { return View(state_->cluster).overview(); }

Verdict<GangReport> Scheduler::why(const Ref& ref, NodesListed listed) const {
  if (!is_known(ref.kind) || !can_be_pending(ref.kind))
    return refuse(Reason::kNotFound, "only jobs, podgroups and pods wait for room");
  const Object* object = PICKET_TRY(look_up(state_->cluster.records(), ref));
  return gang_report_of(state_->cluster, metadata_of(*object).created_in, listed);
}

DryRunResult Scheduler::dry_run(std::vector<Object> objects, const Author& author) const {
  State copy = *state_;
  return simulate_apply(copy.cluster, copy.pending, std::move(objects), author);
}

}  // namespace picket::sched
