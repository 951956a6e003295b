#include <algorithm>
#include <csignal>

#include "platform/linux/host.h"
#include "platform/pod/pod_worker.h"
#include "platform/state/record.h"

// A pod that did not end cleanly is surveyed until no task of it is left, and called stuck if that stalls.
namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSurveyInterval = 50ms;
constexpr Duration kSlowSurveyInterval = 400ms;  // For a pod that is stuck, or within its grace period.
constexpr Duration kLongestSurveyInterval = 5s;
constexpr Duration kLongestSurveyLag = 1s;
constexpr Duration kHungAfter = 2s;
constexpr std::size_t kMaxOutlined = 16;

StuckFingerprint read_outline(const PodCgroup& cgroup, const std::vector<Process>& processes) {
  StuckFingerprint outline{cgroup.tasks()};
  for (const Process process : processes) {
    const Result<Task> task = read_task(process.pid);
    if (task && task->process == process) outline.processes.emplace_back(task->state, task->threads);
    if (outline.processes.size() == kMaxOutlined) break;
  }
  return outline;
}

}  // namespace

// A monitor sees its own pod through, and hangs up when it is done. Most are done in this long, and so need
// no survey.
Duration PodWorker::survey_lag() const {
  return link_ ? std::min(context_.stuck_after / 2, kLongestSurveyLag) : 0ms;
}

void PodWorker::plan_survey() {
  if (!kill_at_ || busy_ || (!link_ && !monitor_gone_)) return;
  const Duration grace_left = *kill_at_ - boot_time();
  const Duration lag = survey_lag();
  if (grace_left + lag > 0ms)
    return after(link_ ? grace_left + lag : std::min(grace_left, kSlowSurveyInterval),
                 &PodWorker::take_survey);
  if (stuck_) return after(kSlowSurveyInterval, &PodWorker::glance);
  if (progress_.is_waiting()) return after(std::max(lag, kSurveyInterval), &PodWorker::take_survey);
  // Surveys thin out while nothing moves, but one falls on the moment of the verdict.
  const Duration stalled = progress_.stalled_for(boot_time()).value_or(0ms);
  Duration delay = std::clamp(stalled, kSurveyInterval, kSlowSurveyInterval / 2);
  if (stalled < context_.stuck_after) delay = std::min(delay, context_.stuck_after - stalled);
  after(delay, &PodWorker::take_survey);
}

// A survey may read all of /proc, and a pod may be stuck for weeks.
void PodWorker::glance() {
  const auto look = [cgroup = record_.cgroup, seen = last_seen_] { return read_outline(cgroup, seen); };
  run(context_.scans, look, [this](const StuckFingerprint& outline) {
    if (!link_ && !monitor_gone_) return find();
    const Instant now = boot_time();
    if (std::exchange(outline_, outline) == outline && now < next_survey_at_) return plan_survey();
    next_survey_at_ = now + std::min(now - *kill_at_, kLongestSurveyInterval);
    take_survey();
  });
}

void PodWorker::take_survey() {
  const bool kill = boot_time() >= *kill_at_;
  const bool warn = monitor_gone_ && !std::exchange(leftovers_warned_, true);
  const int signal = kill ? SIGKILL : (warn ? SIGTERM : 0);
  const std::optional<Duration> stalled =
      progress_.is_waiting() ? std::nullopt : progress_.stalled_for(boot_time());
  CheckDepth depth =
      monitor_gone_ || stalled >= context_.stuck_after / 2 ? CheckDepth::kFull : CheckDepth::kLight;
  if (stuck_ || stalled >= context_.stuck_after) depth = CheckDepth::kDiagnose;
  // With no monitor to do it, the deadline is saved here, for the next agent.
  std::optional<Record> to_save;
  if (monitor_gone_ && !runs_again() && record_.kill_at != kill_at_) {
    record_.kill_at = kill_at_;
    to_save = record_;
  }
  // The wait for a worker says nothing about this pod, unless every worker hangs.
  survey_began_ = std::make_shared<std::atomic<Duration::rep>>(
      (boot_time() + kBusyNodeWaitLimit).time_since_epoch().count());
  ProcessSelector selector{record_.cgroup, record_.monitor, descendants_, last_seen_};
  if (depth != CheckDepth::kLight) selector.scan_since = ProcessTable::Clock::now();
  const auto look = [selector, signal, depth, to_save, directory = directory_, last = monitor_gone_,
                     began = survey_began_]() -> Result<TeardownCheck> {
    *began = boot_time().time_since_epoch().count();
    TeardownCheck found = PICKET_TRY(check_teardown(selector, signal, depth));
    if (last && found.listing.empty()) PICKET_TRY(selector.cgroup.remove());
    if (to_save) std::ignore = directory.save(*to_save);
    return found;
  };
  run(context_.scans, look,
      [this, kill](Result<TeardownCheck> result) { on_survey(std::move(result), kill); });
  if (!stuck_) after(kHungAfter, &PodWorker::on_hung_survey);
}

void PodWorker::on_hung_survey() {
  const Instant began{Duration(survey_began_->load())};
  // While other pods are going, the survey may only be queuing behind them for a lock.
  const Instant queued_until = std::min(context_.last_pod_gone_at, began + kBusyNodeWaitLimit);
  const Duration left =
      std::max({began, *kill_at_, queued_until}) + std::max(context_.stuck_after, kHungAfter) - boot_time();
  if (left > 0ms) return after(std::min(left, kHungAfter), &PodWorker::on_hung_survey);
  stuck_ = Diagnosis{.remedy =
                         "The pod cannot be confirmed gone: a read of /proc or of its cgroup has not "
                         "returned. Read the kernel log for hung tasks."};
  output_->end();
  report();
}

void PodWorker::on_survey(Result<TeardownCheck> result, bool killed) {
  if (!link_ && !monitor_gone_) return find();  // It hung up meanwhile.
  if (result && result->listing.empty() && monitor_gone_) return on_empty();
  const Instant now = boot_time();
  // A busy node may send SIGKILL late. Only a pod that an earlier agent saw killed counts from its deadline.
  if (killed)
    progress_.note(result ? result->listing : ProcessListing{},
                   reported_ ? std::max(now - survey_lag(), *kill_at_) : *kill_at_, now);
  if (result) {
    descendants_ = result->listing.descendants;
    last_seen_.clear();
    for (const Task& task : result->listing.processes) last_seen_.push_back(task.process);
  }
  if (stuck_ || progress_.stalled_for(now) >= context_.stuck_after) {
    if (!result) {
      stuck_ = Diagnosis{.remedy = "The pod cannot be confirmed gone: " + result.error().message};
    } else if (result->diagnosis) {
      if (!stuck_) context_.reclaims.run([stuck = last_seen_] { reclaim_memory(stuck); });
      stuck_ = std::move(result->diagnosis);
    } else if (result->listing.empty() && !stuck_ && progress_.stalled_for(now) >= context_.stuck_after * 2) {
      stuck_ = Diagnosis{.remedy = "The pod's picket-monitor process does not answer. Resume or end it."};
    }
  }
  if (stuck_ && monitor_gone_) mark_containers_lost(record_, loss(), /*for_good=*/true);
  if (stuck_) output_->end();
  report();
  plan_survey();
}

}  // namespace picket::platform
