#include <algorithm>
#include <csignal>

#include "platform/host.h"
#include "platform/keeper.h"
#include "platform/record.h"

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

Outline read_outline(const PodCgroup& cgroup, const std::vector<Process>& processes) {
  Outline outline{cgroup.tasks()};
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
Duration Keeper::survey_lag() const {
  return link_ ? std::min(context_.stuck_after / 2, kLongestSurveyLag) : 0ms;
}

void Keeper::plan_survey() {
  if (!kill_at_ || busy_ || (!link_ && !monitor_gone_)) return;
  const Duration grace_left = *kill_at_ - boot_time();
  const Duration lag = survey_lag();
  if (grace_left + lag > 0ms)
    return after(link_ ? grace_left + lag : std::min(grace_left, kSlowSurveyInterval), &Keeper::take_survey);
  if (stuck_) return after(kSlowSurveyInterval, &Keeper::glance);
  if (progress_.is_waiting()) return after(std::max(lag, kSurveyInterval), &Keeper::take_survey);
  // Surveys thin out while nothing moves, but one falls on the moment of the verdict.
  const Duration stalled = progress_.stalled_for(boot_time()).value_or(0ms);
  Duration delay = std::clamp(stalled, kSurveyInterval, kSlowSurveyInterval / 2);
  if (stalled < context_.stuck_after) delay = std::min(delay, context_.stuck_after - stalled);
  after(delay, &Keeper::take_survey);
}

// A survey may read all of /proc, and a pod may be stuck for weeks.
void Keeper::glance() {
  const auto look = [cgroup = record_.cgroup, seen = last_seen_] { return read_outline(cgroup, seen); };
  run(context_.scans, look, [this](const Outline& outline) {
    if (!link_ && !monitor_gone_) return find();
    const Instant now = boot_time();
    if (std::exchange(outline_, outline) == outline && now < next_survey_at_) return plan_survey();
    next_survey_at_ = now + std::min(now - *kill_at_, kLongestSurveyInterval);
    take_survey();
  });
}

void Keeper::take_survey() {
  const bool kill = boot_time() >= *kill_at_;
  const bool warn = monitor_gone_ && !std::exchange(leftovers_warned_, true);
  const int signal = kill ? SIGKILL : (warn ? SIGTERM : 0);
  const std::optional<Duration> stalled =
      progress_.is_waiting() ? std::nullopt : progress_.stalled_for(boot_time());
  Effort effort = monitor_gone_ || stalled >= context_.stuck_after / 2 ? Effort::kFull : Effort::kLight;
  if (stuck_ || stalled >= context_.stuck_after) effort = Effort::kDiagnose;
  // With no monitor to do it, the deadline is saved here, for the next agent.
  std::optional<Record> to_save;
  if (monitor_gone_ && !runs_again() && record_.kill_at != kill_at_) {
    record_.kill_at = kill_at_;
    to_save = record_;
  }
  // The wait for a worker says nothing about this pod, unless every worker hangs.
  survey_began_ =
      std::make_shared<std::atomic<Duration::rep>>((boot_time() + kTurnWaitLimit).time_since_epoch().count());
  Footprint footprint{record_.cgroup, record_.monitor, descendants_, last_seen_};
  if (effort != Effort::kLight) footprint.scan_since = ProcessTable::Clock::now();
  const auto look = [footprint, signal, effort, to_save, directory = directory_, last = monitor_gone_,
                     began = survey_began_]() -> Result<Survey> {
    *began = boot_time().time_since_epoch().count();
    Survey found = PICKET_TRY(survey(footprint, signal, effort));
    if (last && found.census.empty()) PICKET_TRY(footprint.cgroup.remove());
    if (to_save) std::ignore = directory.save(*to_save);
    return found;
  };
  run(context_.scans, look, [this, kill](Result<Survey> result) { on_survey(std::move(result), kill); });
  if (!stuck_) after(kHungAfter, &Keeper::on_hung_survey);
}

void Keeper::on_hung_survey() {
  const Instant began{Duration(survey_began_->load())};
  // While other pods are going, the survey may only be queuing behind them for a lock.
  const Instant queued_until = std::min(context_.last_pod_gone_at, began + kTurnWaitLimit);
  const Duration left =
      std::max({began, *kill_at_, queued_until}) + std::max(context_.stuck_after, kHungAfter) - boot_time();
  if (left > 0ms) return after(std::min(left, kHungAfter), &Keeper::on_hung_survey);
  stuck_ = Diagnosis{.remedy =
                         "The pod cannot be confirmed gone: a read of /proc or of its cgroup has not "
                         "returned. Read the kernel log for hung tasks."};
  output_->end();
  report();
}

void Keeper::on_survey(Result<Survey> result, bool killed) {
  if (!link_ && !monitor_gone_) return find();  // It hung up meanwhile.
  if (result && result->census.empty() && monitor_gone_) return on_empty();
  const Instant now = boot_time();
  // A busy node may send SIGKILL late. Only a pod that an earlier agent saw killed counts from its deadline.
  if (killed)
    progress_.note(result ? result->census : Census{},
                   reported_ ? std::max(now - survey_lag(), *kill_at_) : *kill_at_, now);
  if (result) {
    descendants_ = result->census.descendants;
    last_seen_.clear();
    for (const Task& task : result->census.processes) last_seen_.push_back(task.process);
  }
  if (stuck_ || progress_.stalled_for(now) >= context_.stuck_after) {
    if (!result) {
      stuck_ = Diagnosis{.remedy = "The pod cannot be confirmed gone: " + result.error().message};
    } else if (result->diagnosis) {
      if (!stuck_) context_.reclaims.run([stuck = last_seen_] { reclaim_memory(stuck); });
      stuck_ = std::move(result->diagnosis);
    } else if (result->census.empty() && !stuck_ && progress_.stalled_for(now) >= context_.stuck_after * 2) {
      stuck_ = Diagnosis{.remedy = "The pod's picket-monitor process does not answer. Resume or end it."};
    }
  }
  if (stuck_ && monitor_gone_) write_off(record_, loss(), /*for_good=*/true);
  if (stuck_) output_->end();
  report();
  plan_survey();
}

}  // namespace picket::platform
