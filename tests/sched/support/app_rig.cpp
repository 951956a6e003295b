#include "tests/sched/support/app_rig.h"

namespace picket::sched {

void AppRig::elect() {
  scheduler_ = std::make_unique<Scheduler>(
      objects_in(stored_), scheduler_ ? scheduler_->revision() : Revision(), Seed{++term_, term_}, now_);
  scheduler_->use_format(format_);
}

void AppRig::hear(const std::string& node, std::int64_t cpus) {
  silent_.erase(NodeName(node));
  NodeFacts facts = facts_;
  facts.name = NodeName(node);
  facts.allocatable = {{ResourceName("cpu"), Quantity::from_units(cpus)}};
  scheduler_->node_heard(facts, now_);
  settle();
}

void AppRig::step(Seconds later) {
  now_ = {now_.boot + later, now_.wall + later};
  testing::Message changes;
  for (const Change& change : scheduler_->step(now_)) {
    const Pod* pod = object_cast<Pod>(change.after.get());
    changes << "\n  " << change.latest().metadata().name.text << (change.after ? " " : " is erased")
            << (pod != nullptr ? name_of(pod->status.task) : "");
    const Uid& uid = metadata_of(change.latest()).uid;
    change.after ? void(stored_[uid] = *change.after) : void(stored_.erase(uid));
  }
  SCOPED_TRACE(changes);
  if (after_step_) after_step_();
  if (!scheduler_->gangs_with_reservations().empty() || scheduler_->has_reclaim_protections()) return;
  Scheduler reloaded(objects_in(stored_), scheduler_->revision(), {}, now_);
  for (const KindInfo& kind : all_kinds())
    EXPECT_TRUE(reloaded.list(kind.kind, {}, {}) == scheduler_->list(kind.kind, {}, {})) << kind.plural;
  for (const Change& change : reloaded.step(now_)) {
    const Ref changed = ref_of(change.latest());
    const Verdict<GangReport> why = scheduler_->why(changed, NodesListed::kFew);
    ADD_FAILURE() << "a reloaded scheduler changed " << changed.name.text << ", which "
                  << (why ? why->summary : "");
  }
}

void AppRig::report(const Pod& pod, Report report) {
  report.task = {pod.metadata.uid, pod.status.attempt};
  scheduler_->observe(pod.spec.node, report, now_);
}

void AppRig::set_ready(const Pod& pod, bool ready) {
  std::vector<ContainerStatus> containers = pod.status.containers;
  containers.front().ready = ready;
  report(pod, {.stage = Stage::kRunning, .containers = containers});
  settle();
}

bool AppRig::obey(const Assignment& assignment) {
  const auto stored = stored_.find(assignment.task.pod);
  if (stored == stored_.end()) return false;
  const Pod pod = object_cast<Pod>(stored->second);
  if (is_gone(pod)) return false;
  if (assignment.goal == Goal::kStop) {
    const bool sticks = stuck_.contains(pod.metadata.uid);
    if (sticks && pod.status.teardown && pod.status.teardown->cause != Cause::kNodeUnreachable) return false;
    report(pod, {.stage = sticks ? Stage::kStuck : Stage::kGone});
    return true;
  }
  if (pod.status.task != TaskStatus::kBound && pod.status.task != TaskStatus::kUnknown) return false;
  const auto version = pod.metadata.labels.find("version");
  const char behaviour = version == pod.metadata.labels.end() ? 'v' : version->second.front();
  if (behaviour == 'm') {
    report(pod, {.stage = Stage::kPrepareFailed, .message = "ErrImagePull: no such tag"});
    return true;
  }
  ContainerStatus container{pod.spec.containers.front().name};
  container.ready = behaviour != 'b';
  container.state.running.emplace();
  report(pod, {.stage = Stage::kRunning, .containers = {container}});
  if (behaviour != 'c') return true;
  step();
  container = {.name = container.name, .state = {ContainerWaiting{"CrashLoopBackOff"}}, .restarts = 1};
  container.last_state.terminated = {.exit_code = 1};
  report(pod, {.stage = Stage::kRunning, .containers = {container}});
  return true;
}

void AppRig::settle(Seconds for_time) {
  const Instant end = now_.boot + for_time;
  step();
  for (int steps = 0; steps < 2'000; ++steps) {
    bool busy = false;
    for (const Ref& node : scheduler_->refs(Kind::kNode, {})) {
      if (silent_.contains(NodeName(node.name.text))) continue;
      for (const Assignment& each : scheduler_->assignments(NodeName(node.name.text)))
        busy = obey(each) || busy;
    }
    if (!busy && now_.boot >= end) return;
    const Instant next = std::min(scheduler_->wake_at().value_or(end), end);
    step(busy ? Seconds(0) : std::max(std::chrono::ceil<Seconds>(next - now_.boot), Seconds(1)));
  }
  ADD_FAILURE() << "the cluster never settled";
}

void AppRig::create(Object object, const Author& author) {
  const Verdict<Object> created = scheduler_->create(std::move(object), now_, author);
  ASSERT_TRUE(created) << created.error().message;
  settle();
}

void AppRig::remove(const Ref& ref, const DeleteOptions& options) {
  const Verdict<Object> removed = scheduler_->remove(ref, options, now_);
  ASSERT_TRUE(removed) << removed.error().message;
  settle();
}

std::vector<Pod> AppRig::pods(const std::string& app) const {
  std::vector<Pod> found;
  for (Object& pod : scheduler_->list(Kind::kPod, {}, {{"app", Operator::kIn, {app}}}))
    found.push_back(object_cast<Pod>(std::move(pod)));
  return found;
}

Lines AppRig::serving(const std::string& app) const {
  Lines lines;
  for (const Pod& pod : pods(app)) {
    if (is_ready(pod))
      lines.push_back(fmt::format("{}@{}", pod.metadata.labels.at("version"), pod.spec.node));
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace picket::sched
