#include "agent/node/runner.h"

#include <algorithm>

#include "agent/node/assignment_size.h"
#include "agent/node/pod_spec.h"
#include "agent/node/reports.h"
#include "base/log.h"
#include "sched/state/configs.h"

namespace picket::agent {
namespace {

using platform::PodId;
using sched::Goal;

constexpr Duration kRetrySaveAfter{1'000};
constexpr std::size_t kPodsWorthTrimming = 512;

bool has_final_result(const sched::Report& report) {
  const auto ended = [](const sched::ContainerStatus& each) { return each.state.terminated.has_value(); };
  return report.stage == sched::Stage::kGone || report.stage == sched::Stage::kPrepareFailed ||
         (!report.containers.empty() && std::ranges::all_of(report.containers, ended));
}

bool is_over(sched::Stage stage) {
  return stage == sched::Stage::kPrepareFailed || stage >= sched::Stage::kStuck;
}

bool lacks_result(const sched::Report& report, const PodRecord& local) {
  const auto agree = [](const sched::ContainerStatus& saved, const sched::ContainerStatus& found) {
    return !saved.state.terminated ||
           (found.state.terminated && found.state.terminated->reason == saved.state.terminated->reason);
  };
  return !report.containers.empty() && !std::ranges::equal(local.result, report.containers, agree);
}

// A power cut may have taken the supervisor's copy. Only sidecars can have run on since.
void restore_result(sched::Report& report, const PodRecord& local) {
  report.containers = local.result;
  report.deadline_exceeded = local.deadline_exceeded;
  report.evicted = local.evicted;
  for (std::size_t i = 0; i < std::min(report.init_containers.size(), local.init_result.size()); ++i) {
    if (!local.init_result[i].state.running) report.init_containers[i] = local.init_result[i];
  }
}

// The supervisor knows no exit of a resumed pod whose files were lost with the node's records.
bool was_lost_with_records(const sched::Report& report, const PodRecord& local) {
  return local.started_in.text == kUnknownBoot &&
         std::ranges::any_of(report.containers, [](const sched::ContainerStatus& each) {
           return each.state.terminated && each.state.terminated->reason == "ContainerStatusUnknown";
         });
}

}  // namespace

// The leader needs to know that a pod is prepared only while it waits for that.
bool Runner::AssignedPod::reportable() const {
  return report && !end_unsaved && (goal() != Goal::kKeepOutput || report->output_capped) &&
         (report->stage != sched::Stage::kPrepared || goal() == Goal::kPrepare || pulled);
}

// The leader would place the pod elsewhere, while this node's disk still says to run the pod here.
bool Runner::AssignedPod::could_run_twice() const {
  return intent_saved && goal() == Goal::kRun && report && report->stage == sched::Stage::kPrepareFailed;
}

bool Runner::AssignedPod::has_no_more_to_start() const {
  return !local.result.empty() &&
         std::ranges::none_of(local.init_result, [](const sched::ContainerStatus& each) {
           return each.state.running.has_value();
         });
}

platform::Order Runner::order_for(const AssignedPod& pod, platform::Goal goal) const {
  const sched::Assignment& assignment = pod.local.assignment;
  const Duration grace = assignment.goal == Goal::kStop ? assignment.grace : assignment.spec.grace;
  platform::Order order{peer_lists_.spec_for(assignment, context_), goal, grace, pod.local.started_in};
  if (!pod.refusal.empty()) order.spec.fault = pod.refusal;
  return order;
}

Runner::Runner(EventLoop& loop, Storage& storage, platform::BootId boot, NodeContext context,
               PeerLists peer_lists, OnReport on_report, NetworkState network)
    : loop_(loop),
      storage_(storage),
      boot_(std::move(boot)),
      context_(std::move(context)),
      peer_lists_(std::move(peer_lists)),
      on_report_(std::move(on_report)),
      network_(std::move(network)),
      drain_timer_(loop.timer([this] { stop_drained(); })),
      retry_(loop.timer([this] { flush(); })) {}

Result<> Runner::adopt(std::vector<PodRecord> records, const OpenSupervisor& open) {
  std::vector<platform::Order> known;
  for (PodRecord& local : records) {
    AssignedPod& pod = pods_[pod_id_of(local.assignment.task)];
    pod.local = std::move(local);
    pod.intent_saved = true;
  }
  for (auto& [id, pod] : pods_) {
    if (pod.local.result.empty()) {
      name_devices(pod.local.assignment);
      pod.size = size_of(pod.local.assignment);
      network_.note_pod(pod.local.assignment);
    }
    const bool runs = pod.goal() == Goal::kRun && pod.local.result.empty();
    known.push_back(order_for(pod, runs ? platform::Goal::kRunning : platform::Goal::kStopped));
  }
  supervisor_ = PICKET_TRY(open(std::move(known), [this](platform::PodState state) {
    loop_.post([this, state = std::move(state)] { observe(state); });
  }));
  pass_on_network();
  return {};
}

void Runner::take(Term term, const AssignmentUpdate& update) {
  term_ = term;
  peer_lists_.take(update.peer_lists);
  take_network(update);
  std::vector<sched::PlacementId> withdrawn = update.withdrawn;
  if (update.complete) {
    std::set<PodId> listed;
    for (const sched::Assignment& assignment : update.assigned) listed.insert(pod_id_of(assignment.task));
    for (const auto& [id, pod] : pods_) {
      if (!listed.contains(id)) withdrawn.push_back(pod.local.assignment.task);
    }
    for (const auto& [id, pod] : finished_) {
      if (!listed.contains(id)) withdrawn.push_back(unpack_pod(pod.packed).assignment.task);
    }
    for (const sched::PlacementId& id : withdrawn) block_starts_until_ended(id);
    for (const sched::Assignment& assignment : update.assigned) {
      if (assignment.goal == Goal::kStop && assignment.grace == Duration(0))
        block_starts_until_ended(assignment.task);
    }
  }
  for (const sched::PlacementId& id : withdrawn) withdraw(id);
  for (const sched::Assignment& assignment : update.assigned)
    assignment.goal == Goal::kKeepOutput ? keep_output(assignment) : assign(assignment, update.configs);
  drop_unused_peer_lists();
  flush_if_wanted();  // Ahead of the leader's next step, if this node leads.
}

void Runner::block_starts_until_ended(const sched::PlacementId& id) {
  const auto found = pods_.find(pod_id_of(id));
  if (found == pods_.end() || !found->second.started()) return;
  const std::optional<sched::Report>& report = found->second.report;
  if (!report || !is_over(report->stage)) superseded_.insert(found->first);
}

void Runner::drop_unused_peer_lists() {
  if (peer_lists_.empty()) return;
  std::set<sched::Serial> needed;
  for (const auto& [id, pod] : pods_) {
    const std::optional<sched::PeerListEntry>& member = pod.local.assignment.member;
    if (member && pod.goal() != Goal::kKeepOutput) needed.insert(member->job);
  }
  peer_lists_.keep_only(needed);
  if (peer_lists_.has_unsaved()) want_flush();
}

void Runner::assign(sched::Assignment assignment, const std::vector<sched::Config>& configs) {
  const PodId id = pod_id_of(assignment.task);
  unpack_if_finished(id);
  const auto found = pods_.find(id);
  const bool is_new = found == pods_.end();
  if (!is_new && found->second.goal() == Goal::kKeepOutput) {
    // The pod's result was among the writes that a recovery lost.
    found->second.local.assignment.goal = Goal::kStop;
    if (found->second.reportable()) on_report_(*found->second.report);
    return;
  }
  AssignedPod& pod = pods_[id];
  assignment.configs = sched::configs_for(assignment, configs);
  name_devices(assignment);
  // A pod keeps what it has when that is deleted, and so can still restart.
  if (!is_new && sched::missing_config(assignment)) assignment.configs = pod.local.assignment.configs;
  if (!is_new && assignment.goal < pod.goal()) return;
  fit_in_memory(pod, assignment, is_new);
  if (!is_new && assignment == pod.local.assignment) return;
  if (assignment.goal == Goal::kStop || !assignment.cohort) leave_cohort(id);
  pod.local.assignment = assignment;

  if (assignment.goal == Goal::kStop) {
    // This does not wait for the disk, which may be full.
    if (!draining_.contains(id)) supervisor_->order(order_for(pod, platform::Goal::kStopped));
    if (pod.started()) save(id);
    return;
  }
  // For a pod that is there already, this only brings its files and hosts up to date.
  supervisor_->order(order_for(pod, platform::Goal::kPrepared));
  if (pod.started()) save(id);
  start_when_ready(id);
}

void Runner::take_devices(Inventory devices, sched::ResourceList offered) {
  context_.devices = std::move(devices);
  context_.offered = std::move(offered);
  for (auto& [id, pod] : pods_) {
    if (pod.goal() > Goal::kRun || !pod.local.result.empty()) continue;
    const std::vector<sched::DeviceGrant> before = pod.local.assignment.devices;
    name_devices(pod.local.assignment);
    if (pod.started() && pod.local.assignment.devices != before) save(id);
    supervisor_->order(order_for(pod, platform::Goal::kPrepared));
  }
}

void Runner::name_devices(sched::Assignment& assignment) const {
  for (sched::DeviceGrant& grant : assignment.devices) context_.devices.name_devices(grant, devices_held());
}

// A pod that has its result may have left processes behind, or be long gone and not reported so yet.
std::vector<sched::DeviceGrant> Runner::devices_held() const {
  std::vector<sched::DeviceGrant> held;
  for (const auto& [id, pod] : pods_) {
    const sched::Stage stage = pod.report ? pod.report->stage : sched::Stage::kPrepared;
    if (stage == sched::Stage::kGone || stage == sched::Stage::kPrepareFailed) continue;
    const std::vector<sched::DeviceGrant>& own = pod.local.assignment.devices;
    held.insert(pod.local.result.empty() ? held.begin() : held.end(), own.begin(), own.end());
  }
  return held;
}

void Runner::withdraw(const sched::PlacementId& id) {
  unpack_if_finished(pod_id_of(id));
  const auto removed = pods_.extract(pod_id_of(id));
  if (!removed) return;
  if (++withdrawn_since_trim_ >= std::max(kPodsWorthTrimming, finished_.size() * 2)) {
    withdrawn_since_trim_ = 0;
    loop_.trim_heap();
  }
  const AssignedPod& pod = removed.mapped();
  if (!pod.report || pod.report->stage != sched::Stage::kGone) {
    platform::Order kill = order_for(pod, platform::Goal::kStopped);
    kill.grace = Duration(0);
    supervisor_->order(std::move(kill));
  }

  if (const std::optional<sched::Cohort>& cohort = pod.local.assignment.cohort) prepared_.erase(cohort->id);
  if (!pod.started()) return supervisor_->forget(removed.key());
  // Until the pod's record is deleted, only the supervisor's files keep a restarted agent from running it
  // again.
  unsaved_deletes_.push_back(key_of(id));
  save(removed.key());
}

void Runner::observe(const platform::PodState& state) {
  if (superseded_.contains(state.id) && is_over(report_of({}, state).stage)) {
    superseded_.erase(state.id);
    for (const auto& [id, pod] : pods_) start_when_ready(id);
  }
  unpack_if_finished(state.id);
  const auto found = pods_.find(state.id);
  if (found == pods_.end()) return;
  AssignedPod& pod = found->second;
  pod.report = report_of(pod.local.assignment.task, state);
  pod.report->start_ordered = pod.started();
  if (is_over(pod.report->stage)) leave_cohort(state.id);
  pod.pulled = pod.pulled || !state.pulling.empty();
  pod.output_unsynced = was_lost_with_records(*pod.report, pod.local);
  if (!pod.local.result.empty()) {
    pod.output_unsynced |= lacks_result(*pod.report, pod.local);
    restore_result(*pod.report, pod.local);
  } else if (pod.started() && has_final_result(*pod.report)) {
    pod.local.result = pod.report->containers;
    pod.local.init_result = pod.report->init_containers;
    pod.local.deadline_exceeded = pod.report->deadline_exceeded;
    pod.local.evicted = pod.report->evicted;
    pod.end_unsaved = pod.local.assignment.spec.restart_policy != sched::RestartPolicy::kNever ||
                      pod.report->stage == sched::Stage::kPrepareFailed;
    pod.size = {};
    if (pod.has_no_more_to_start()) drop_start_details(pod.local.assignment);
    save(state.id);
  }
  if (pod.reportable()) on_report_(*pod.report);
  start_when_ready(state.id);
  pack_if_finished(state.id);
}

void Runner::start_when_ready(const PodId& id) {
  const AssignedPod& pod = pods_.at(id);
  if (pod.goal() != Goal::kRun || pod.started() || !superseded_.empty()) return;
  // The pod's failure was reported and not saved, so an intent to run it would outlast a reboot.
  if (pod.report && is_over(pod.report->stage)) return;
  std::set<PodId> starting{id};
  if (const std::optional<sched::Cohort>& cohort = pod.local.assignment.cohort) {
    if (!pod.report || pod.report->stage != sched::Stage::kPrepared || !pod.report->pulling.empty()) return;
    prepared_[cohort->id].insert(id);
    if (std::ssize(prepared_[cohort->id]) < cohort->size) return;
    starting = std::move(prepared_.extract(cohort->id).mapped());
  }
  for (const PodId& each : starting) {
    pods_.at(each).local.started_in = boot_;
    save(each);
  }
}

// The leader may cancel the start once this pod has ended, so the pod must not complete its cohort.
void Runner::leave_cohort(const PodId& id) {
  const std::optional<sched::Cohort>& cohort = pods_.at(id).local.assignment.cohort;
  const auto prepared = cohort ? prepared_.find(cohort->id) : prepared_.end();
  if (prepared != prepared_.end() && prepared->second.erase(id) > 0 && prepared->second.empty())
    prepared_.erase(prepared);
}

void Runner::save(const PodId& id) {
  unsaved_.insert(id);
  want_flush();
}

// The batch is built as late as possible, so that it holds a whole cohort, and on a slow disk also the
// orders that follow from the commit in progress.
void Runner::want_flush() {
  if (!std::exchange(flush_wanted_, true) && !saving_) storage_.when_free([this] { flush_if_wanted(); });
}

void Runner::flush_if_wanted() {
  if (flush_wanted_ && !saving_) flush();
}

void Runner::flush() {
  flush_wanted_ = false;
  saving_ = true;
  store::Batch batch{.deletes = std::exchange(unsaved_deletes_, {})};
  if (term_) batch.puts.push_back(record_of(Fence{term_}));
  std::set<PodId> intents;
  std::vector<PodId> ends;
  std::vector<PodId> withdrawn;
  for (const PodId& id : unsaved_) {
    const auto pod = pods_.find(id);
    if (pod == pods_.end()) {
      withdrawn.push_back(id);
      continue;
    }
    batch.puts.push_back(record_of(pod->second.local));
    intents.insert(id);
    if (pod->second.end_unsaved) ends.push_back(id);
  }
  unsaved_.clear();
  peer_lists_.save(batch);
  const std::vector<store::Key> deletes = batch.deletes;
  network_.save(batch);
  storage_.write_local(std::move(batch), [this, intents, ends, withdrawn, deletes](const Result<>& written) {
    // A full disk must not keep a pod's room or its output from being freed.
    report_ends(ends, written);
    for (const PodId& id : withdrawn) supervisor_->forget(id);
    network_.note_saved(written.has_value());
    if (written) return saved(intents);
    log::error("no pod can start on this node: {}", written.error().message);
    unsaved_.insert(intents.begin(), intents.end());
    unsaved_deletes_.insert(unsaved_deletes_.end(), deletes.begin(), deletes.end());
    peer_lists_.note_save_failed();
    retry_->set(loop_.now() + kRetrySaveAfter);
  });
}

void Runner::report_ends(const std::vector<PodId>& ids, const Result<>& written) {
  for (const PodId& id : ids) {
    const auto found = pods_.find(id);
    if (found == pods_.end() || (!written && found->second.could_run_twice())) continue;
    found->second.end_unsaved = false;
    if (found->second.reportable()) on_report_(*found->second.report);
  }
}

void Runner::saved(const std::set<PodId>& ids) {
  for (const PodId& id : ids) {
    const auto found = pods_.find(id);
    if (found == pods_.end()) continue;
    AssignedPod& pod = found->second;
    pod.intent_saved = true;
    if (pod.goal() == Goal::kRun && pod.local.result.empty())
      supervisor_->order(order_for(pod, platform::Goal::kRunning));
    pack_if_finished(id);
  }
  saving_ = false;
  if (std::exchange(flush_wanted_, false)) want_flush();
}

std::vector<sched::Report> Runner::reports() const {
  std::vector<sched::Report> reports;
  for (const auto& [id, pod] : pods_) {
    if (pod.reportable()) reports.push_back(*pod.report);
  }
  for (const auto& [id, pod] : finished_) {
    if (pod.output_capped) reports.push_back(unpack_pod(pod.packed).report.value());
  }
  return reports;
}

std::vector<std::string> Runner::shortfalls() const {
  std::vector<std::string> sentences = supervisor_->shortfalls();
  std::ranges::copy(context_.devices.shortfalls, std::back_inserter(sentences));
  return sentences;
}

LocalPods Runner::pods() const {
  LocalPods pods;
  for (const auto& [id, pod] : pods_) pods.live.push_back({pod.local.assignment, pod.report});
  for (const auto& [id, pod] : finished_) pods.finished.push_back(pod.packed);
  return pods;
}

std::int32_t Runner::stuck_count() const {
  return static_cast<std::int32_t>(std::ranges::count_if(pods_, [](const auto& each) {
    return each.second.report && each.second.report->stage == sched::Stage::kStuck;
  }));
}

void Runner::read_ports(std::function<void(std::vector<sched::ContainerPort>)> done) {
  supervisor_->read_ports(
      [this, done = std::move(done)](const Result<std::vector<platform::HostPort>>& ports) {
        if (!ports) return log::warning("cannot tell which ports are in use: {}", ports.error().message);
        loop_.post(std::bind_front(done, ports_of(*ports)));
      });
}

void Runner::wipe_claim(const std::string& directory, bool was_made, std::function<void(Result<>)> done) {
  supervisor_->wipe_claim(directory, was_made, [this, done = std::move(done)](const Result<>& wiped) {
    loop_.post(std::bind_front(done, wiped));
  });
}

void Runner::read_output(const ReadOutput& read, OnReply<ReadOutput> done) {
  const PodId id = pod_id_of(read.task);
  const bool unsynced = finished_.contains(id) ? finished_.at(id).output_unsynced
                                               : pods_.contains(id) && pods_.at(id).output_unsynced;
  const auto answer = [this, unsynced, until = read.until,
                       done = std::move(done)](Result<platform::Output> output) {
    Reply<ReadOutput> reply = output ? Reply<ReadOutput>(OutputResponse{output_of(std::move(*output), until)})
                                     : sched::refuse(sched::Reason::kNotFound, output.error().message);
    if (reply) reply->output.unsynced = unsynced;
    loop_.post([done, reply = std::move(reply)]() mutable { done(std::move(reply)); });
  };
  if (!pods_.contains(id) && !finished_.contains(id))
    return answer(fail(fmt::format("node {} has no output of this pod", read.node)));
  const platform::OutputCursor from(read.from.value);
  if (read.holder)
    supervisor_->hold_output(id, read.container.text, {platform::ReaderId(read.holder.value), from});
  if (read.hold_only) return answer(platform::Output{.next = from});
  supervisor_->read_output(id, read.container.text, from, read.wait ? kLongPoll : Duration(0), answer);
}

void Runner::exec(Exec call, OnReply<Exec> done) {
  const auto answer = [this, done = std::move(done)](Result<platform::ExecAnswer> result) {
    Reply<Exec> reply = result ? Reply<Exec>(ExecResponse{std::move(*result)})
                               : sched::refuse(sched::Reason::kInternalError, result.error().message);
    loop_.post([done, reply = std::move(reply)]() mutable { done(std::move(reply)); });
  };
  supervisor_->exec(pod_id_of(call.task), call.session, std::move(call.step), answer);
}

}  // namespace picket::agent
