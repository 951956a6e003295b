#pragma once

#include "sched/model/values/index_set.h"
#include "sched/model/values/metadata.h"

// What a Job does when something happens to its pods.
namespace picket::sched {

enum class JobEvent : std::uint8_t {
  kAny,
  kPodFailed,
  kPodEvicted,
  kPodPending,
  kTaskCompleted,
  kTaskFailed,
  kUnknown,
  kJobUpdated,  // As in Volcano, it is accepted and never raised.
};
constexpr auto names(JobEvent) {
  return spellings("*", "PodFailed", "PodEvicted", "PodPending", "TaskCompleted", "TaskFailed", "Unknown",
                   "JobUpdated");
}

enum class JobAction : std::uint8_t {
  kRestartJob,
  kRestartTask,
  kRestartPod,
  kAbortJob,
  kTerminateJob,
  kCompleteJob,
  kResumeJob,
};
constexpr auto names(JobAction) {
  return spellings("RestartJob", "RestartTask", "RestartPod", "AbortJob", "TerminateJob", "CompleteJob",
                   "ResumeJob");
}

struct Policy {
  std::optional<JobEvent> event;
  std::vector<JobEvent> events;
  std::optional<std::int32_t> exit_code;
  std::optional<JobAction> action;
  std::optional<Duration> timeout;
  Unread unread;

  bool operator==(const Policy&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "event", self.event);
    visit(2, "events", self.events);
    visit(3, "exitCode", self.exit_code);
    visit(4, "action", self.action);
    visit(5, "timeout", self.timeout);
  }
};

// An event, with the action and the timeout of the policy that it matched.
struct Trigger {
  JobEvent event = JobEvent::kAny;
  RoleName role;                // Empty for an event of the whole job.
  bool costs_no_retry = false;  // The cluster caused the event, so it costs no retry.
  JobAction action = JobAction::kResumeJob;
  Duration timeout{0};

  auto operator<=>(const Trigger&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.event);
    visit.internal(2, self.role);
    visit.internal(3, self.costs_no_retry);
    visit.internal(4, self.action);
    visit.internal(5, self.timeout);
  }
};

// The replicas for which a policy's timeout runs. It is stored so that a new leader times it too.
struct PolicyTimeout {
  Trigger trigger;
  IndexSet replicas;
  Unread unread;

  bool operator==(const PolicyTimeout&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.trigger);
    visit.internal(2, self.replicas);
  }
};

}  // namespace picket::sched
