#include "agent/api/objects/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/api/logs/pod_notices.h"
#include "base/text.h"
#include "sched/explain/image_pulls.h"
#include "sched/explain/messages.h"
#include "sched/quota/pod_requests.h"

namespace picket::agent {
namespace {

using Cells = std::vector<Cell>;
using sched::TaskStatus;
constexpr Cell::Shown kIfAny = Cell::Shown::kIfAny;
constexpr Cell::Shown kWide = Cell::Shown::kWide;

std::string word(auto value) { return std::string(name_of(value)); }

std::string amounts_text(const sched::ResourceList& amounts) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : amounts) parts.push_back(fmt::format("{}={}", name, amount.text()));
  return join(parts, ",");
}

// As kubectl has it: "Init:1/3", or what is wrong with the container whose turn it is. Nothing once past
// them.
std::optional<std::string> init_status(const sched::PodStatus& status) {
  const auto awaits_turn = [](const sched::ContainerStatus& each) {
    return each.state.waiting && each.state.waiting->reason == "PodInitializing";
  };
  const std::vector<sched::ContainerStatus>& all = status.init_containers;
  const auto next = std::ranges::find_if(all, awaits_turn);
  if (next == all.begin() || std::ranges::none_of(status.containers, awaits_turn)) return std::nullopt;
  const sched::ContainerState& state = std::prev(next)->state;
  if (state.terminated && state.terminated->exit_code != 0) return "Init:" + state.terminated->reason;
  if (state.waiting && state.waiting->reason == "CrashLoopBackOff") return "Init:" + state.waiting->reason;
  if (status.task == TaskStatus::kFailed) return std::nullopt;
  return fmt::format("Init:{}/{}", next - all.begin() - 1, all.size());
}

std::string status_of(const sched::Pod& pod) {
  const TaskStatus task = pod.status.task;
  if (pod.status.reason == sched::kPulling || pod.status.reason == sched::kImagePullBackOff)
    return pod.status.reason;
  constexpr auto kStoppedFor = spellings("DeadlineExceeded", "Evicted", sched::kNodeLost);
  if (task == TaskStatus::kFailed && std::ranges::count(kStoppedFor, pod.status.reason) > 0)
    return pod.status.reason;
  if (task == TaskStatus::kBound || task == TaskStatus::kRunning || task == TaskStatus::kFailed) {
    if (std::optional<std::string> init = init_status(pod.status)) return std::move(*init);
    constexpr auto kUntelling = spellings("", "Completed", "Error", "ContainerCreating", "PodInitializing");
    for (const sched::ContainerStatus& container : pod.status.containers) {
      const auto& [waiting, running, terminated, unread] = container.state;
      std::string reason = waiting ? waiting->reason : "";
      if (terminated) reason = terminated->reason;
      if (std::ranges::count(kUntelling, reason) == 0) return reason;
    }
  }
  return word(task);
}

std::string with_rerun(const std::string& why, const std::string& rerun_cause) {
  if (rerun_cause.empty() || rerun_cause == why) return why;
  return fmt::format("{}{}rerun: {}", why, why.empty() ? "" : "; ", rerun_cause);
}

Cells cells(const sched::Pod& pod) {
  const sched::PodStatus& status = pod.status;
  const auto ready =
      std::ranges::count(statuses_of(pod, InitContainers::kSidecars), true, &sched::ContainerStatus::ready);
  const auto sidecars = std::ranges::count_if(pod.spec.init_containers, sched::is_sidecar);
  return {
      {"READY", fmt::format("{}/{}", ready, std::ssize(pod.spec.containers) + sidecars)},
      {"STATUS", status_of(pod)},
      {"RESTARTS", std::to_string(sched::restarts_of(pod))},
      {"NODE", pod.spec.node.text, kWide},
      {"NOMINATED NODE", status.promised_node.text, kWide},
      {"WHY", with_rerun(status.teardown ? culprit_of(*status.teardown) : status.message, status.rerun_cause),
       kIfAny}};
}

Cells cells(const sched::VolcanoJob& job) {
  const sched::VolcanoJobStatus& status = job.status;
  const std::string why = status.state.phase == sched::JobPhase::kCompleted ? "" : status.state.message;
  return {{"STATUS", job.metadata.deletion_deadline ? "Terminating" : word(status.state.phase)},
          {"MINAVAILABLE", std::to_string(std::max(job.spec.min_available, status.min_available))},
          {"RUNNING", std::to_string(status.running)},
          {"SUCCEEDED", std::to_string(status.succeeded)},
          {"FAILED", std::to_string(status.failed)},
          {"RETRIES", status.retries > 0 ? std::to_string(status.retries) : "", kIfAny},
          {"RERUNS", status.rerun_count > 0 ? std::to_string(status.rerun_count) : "", kIfAny},
          {"QUEUE", job.spec.queue.text, kWide},
          {"WHY", with_rerun(why, status.reruns.empty() ? "" : status.reruns.back().message), kIfAny}};
}

Cells cells(const sched::PodGroup& group) {
  const auto& conditions = group.status.conditions;
  const bool waits = group.status.phase <= sched::PodGroupPhase::kInqueue && !conditions.empty();
  return {{"STATUS", word(group.status.phase)},
          {"MINMEMBER", std::to_string(group.spec.min_member)},
          {"RUNNING", std::to_string(group.status.running)},
          {"QUEUE", group.spec.queue.text, kWide},
          {"WHY", waits ? conditions.back().message : "", kIfAny}};
}

Cells cells(const sched::Queue& queue) {
  return {{"STATUS", word(queue.status.state.value_or(sched::QueueState::kOpen))},
          {"WEIGHT", std::to_string(queue.spec.weight)},
          {"ALLOCATED", amounts_text(queue.status.allocated)},
          {"DESERVED", amounts_text(queue.status.deserved)},
          {"CAPABILITY", amounts_text(queue.spec.capability), kIfAny},
          {"GUARANTEE", amounts_text(queue.spec.guarantee.amounts), kIfAny},
          {"PRIORITY", queue.spec.priority ? std::to_string(queue.spec.priority.value) : "", kIfAny}};
}

Cells cells(const sched::ResourceQuota& quota) {
  std::vector<std::string> parts;
  for (const auto& [name, hard] : quota.spec.hard) {
    const auto used = quota.status.used.find(name);
    parts.push_back(fmt::format("{}: {}/{}", name,
                                used != quota.status.used.end() ? used->second.text() : "0", hard.text()));
  }
  return {{"USED/HARD", join(parts, ", ")}};
}

Cells cells(const sched::LimitRange& /*range*/) { return {}; }

Cells cells(const sched::ConfigMap& map) {
  return {{"DATA", std::to_string(map.data.size() + map.binary_data.size())}};
}

Cells cells(const sched::Secret& secret) {
  return {{"TYPE", secret.type}, {"DATA", std::to_string(secret.data.size())}};
}

Cells cells(const sched::PriorityClass& each) {
  return {{"VALUE", std::to_string(each.value.value)},
          {"GLOBAL-DEFAULT", each.global_default.value_or(false) ? "true" : "false"},
          {"PREEMPTIONPOLICY", word(each.preemption)}};
}

Cells cells(const sched::Namespace& name_space) { return {{"STATUS", word(name_space.status.phase)}}; }

Cells cells(const sched::Node& node) {
  const bool ready = std::ranges::any_of(node.status.conditions, [](const sched::Condition& condition) {
    return condition.type == "Ready" && condition.status == "True";
  });
  return {{"STATUS", fmt::format("{}{}", ready ? "Ready" : "NotReady",
                                 node.spec.unschedulable.value_or(false) ? ",SchedulingDisabled" : "")},
          {"ALLOCATABLE", amounts_text(node.status.allocatable), kWide}};
}

Cells cells(const sched::VolcanoCronJob& cron_job, WallTime now) {
  const sched::CronJobStatus& status = cron_job.status;
  return {{"SCHEDULE", cron_job.spec.schedule},
          {"TIMEZONE", cron_job.spec.zone.empty() ? "UTC" : cron_job.spec.zone.text},
          {"SUSPEND", cron_job.spec.suspend ? "True" : "False"},
          {"ACTIVE", std::to_string(status.active.size())},
          {"LAST SCHEDULE", status.last_scheduled ? age_text(now - *status.last_scheduled) : ""},
          {"NEXT", status.next ? "in " + age_text(*status.next - now) : ""},
          {"WHY", status.message, kIfAny}};
}

Cells cells(const sched::Event& event, WallTime now) {
  std::string seen = age_text(now - event.last_at);
  if (event.count > 1) seen += fmt::format(" (x{} over {})", event.count, age_text(now - event.first_at));
  const std::string subject = lower(fmt::format("{}/{}", event.subject.kind, event.subject.name));
  return {{"LAST SEEN", seen},
          {"TYPE", word(event.type)},
          {"REASON", event.reason},
          {"OBJECT", subject},
          {"MESSAGE", event.message}};
}

// For a kind that shows no time but its age.
Cells cells(const auto& object, WallTime /*now*/) { return cells(object); }

}  // namespace

std::vector<Cell> cells_of(const sched::Object& object, WallTime now) {
  Cells row = std::visit([now](const auto& each) { return cells(each, now); }, object);
  if (sched::kind_of(object) == sched::Kind::kEvent) return row;
  const std::optional<WallTime>& created = sched::metadata_of(object).created_at;
  const auto extras =
      std::ranges::find_if(row, [](const Cell& cell) { return cell.shown != Cell::Shown::kAlways; });
  row.insert(extras, {"AGE", created ? age_text(now - *created) : ""});
  return row;
}

std::string age_text(Duration age) {
  const std::int64_t seconds = std::max<std::int64_t>(0, age / std::chrono::seconds(1));
  if (seconds < 120) return fmt::format("{}s", seconds);
  if (seconds < 600) return fmt::format("{}m{}s", seconds / 60, seconds % 60);
  if (seconds < 3 * 3600) return fmt::format("{}m", seconds / 60);
  if (seconds < 48 * 3600) return fmt::format("{}h", seconds / 3600);
  return fmt::format("{}d", seconds / 86400);
}

}  // namespace picket::agent
