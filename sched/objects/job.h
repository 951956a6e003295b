#pragma once

#include "sched/objects/index_set.h"
#include "sched/objects/meta.h"
#include "sched/objects/pod_spec.h"
#include "sched/objects/start.h"

namespace picket::sched {

// One entry of a Job's `tasks`.
struct Role {
  RoleName name;
  std::int32_t replicas = 0;
  std::optional<std::int32_t> min_available;
  PodTemplate pod;
  Unread unread;

  bool operator==(const Role&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "replicas", self.replicas);
    visit(3, "minAvailable", self.min_available);
    visit(4, "template", self.pod);
    visit.skipped({"maxRetry", "topologyPolicy"});
    visit.refused({"dependsOn", "partitionPolicy", "policies"});
  }
};

struct JobSpec {
  std::vector<Role> roles;
  std::int32_t min_available = 0;  // Zero stands for the sum of the roles' minimums.
  QueueName queue;
  std::string scheduler_name;
  PriorityClassName priority_class;
  Unread unread;

  bool operator==(const JobSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "tasks", self.roles);
    visit(2, "minAvailable", self.min_available);
    visit(3, "queue", self.queue);
    visit(4, "schedulerName", self.scheduler_name);
    visit(5, "priorityClassName", self.priority_class);
    visit.skipped({"maxRetry", "runningEstimate", "ttlSecondsAfterFinished"});
    visit.refused({"minSuccess", "networkTopology", "plugins", "policies", "volumes"});
  }
};

enum class JobPhase : std::uint8_t { kPending, kRunning, kCompleted, kFailed };
constexpr auto names(JobPhase) { return spellings("Pending", "Running", "Completed", "Failed"); }

// No pod of the job will run any more.
constexpr bool is_over(JobPhase phase) { return phase == JobPhase::kCompleted || phase == JobPhase::kFailed; }

struct JobState {
  JobPhase phase = JobPhase::kPending;
  std::string reason;
  std::string message;  // For a waiting job, why it waits: filled in when it is read, and never stored.
  std::optional<WallTime> since;
  Unread unread;

  bool operator==(const JobState&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "phase", self.phase);
    visit(2, "reason", self.reason);
    visit(3, "message", self.message);
    visit(4, "lastTransitionTime", self.since);
  }
};

// The outcomes of a role's replicas whose pods have been deleted. Each of the others is on its pod.
struct RoleResults {
  IndexSet succeeded;
  IndexSet failed;
  Unread unread;

  bool operator==(const RoleResults&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.succeeded);
    visit.internal(2, self.failed);
  }
};

// The counts are derived when it is read, so that a pod's progress does not rewrite its job.
struct JobStatus {
  JobState state;
  std::int32_t min_available = 0;
  std::int32_t pending = 0;
  std::int32_t running = 0;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  std::int32_t terminating = 0;
  std::int32_t unknown = 0;
  std::map<RoleName, RoleResults> results;
  std::optional<Setback> setback;
  Rank rank;
  Unread unread;

  bool operator==(const JobStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "state", self.state);
    visit(2, "minAvailable", self.min_available);
    visit(3, "pending", self.pending);
    visit(4, "running", self.running);
    visit(5, "succeeded", self.succeeded);
    visit(6, "failed", self.failed);
    visit(7, "terminating", self.terminating);
    visit(8, "unknown", self.unknown);
    visit.internal(9, self.results);
    visit.internal(10, self.setback);
    visit.internal(11, self.rank);
  }
};

using Job = Resource<JobSpec, JobStatus>;

}  // namespace picket::sched
