#pragma once

#include "sched/objects/meta.h"
#include "sched/objects/pod_spec.h"
#include "sched/objects/teardown.h"

namespace picket::sched {

using Attempt = Number<struct AttemptTag, std::uint32_t>;

// Where a pod stands with the scheduler, which decides what it is charged to.
enum class TaskStatus : std::uint8_t {
  kPending,
  kPipelined,
  kBound,
  kRunning,
  kReleasing,
  kReleasingFailed,
  kSucceeded,
  kFailed,
  kUnknown,
};
constexpr auto names(TaskStatus) {
  return spellings("Pending", "Pipelined", "Bound", "Running", "Releasing", "ReleasingFailed", "Succeeded",
                   "Failed", "Unknown");
}

// A pod's outcome, apart from its teardown: a pod may have succeeded and still be stuck.
enum class PodPhase : std::uint8_t { kPending, kRunning, kSucceeded, kFailed, kUnknown };
constexpr auto names(PodPhase) { return spellings("Pending", "Running", "Succeeded", "Failed", "Unknown"); }

struct ContainerWaiting {
  std::string reason;
  std::string message;
  Unread unread;

  bool operator==(const ContainerWaiting&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "reason", self.reason);
    visit(2, "message", self.message);
  }
};

struct ContainerRunning {
  std::optional<WallTime> started_at;
  Pid pid;
  Unread unread;

  bool operator==(const ContainerRunning&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "startedAt", self.started_at);
    visit(2, "pid", self.pid);
  }
};

struct ContainerTerminated {
  std::int32_t exit_code = 0;
  std::optional<std::int32_t> signal;
  std::string reason;
  std::string message;
  std::optional<WallTime> started_at;
  std::optional<WallTime> finished_at;
  Unread unread;

  bool operator==(const ContainerTerminated&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "exitCode", self.exit_code);
    visit(2, "signal", self.signal);
    visit(3, "reason", self.reason);
    visit(4, "message", self.message);
    visit(5, "startedAt", self.started_at);
    visit(6, "finishedAt", self.finished_at);
  }
};

// At most one is set.
struct ContainerState {
  std::optional<ContainerWaiting> waiting;
  std::optional<ContainerRunning> running;
  std::optional<ContainerTerminated> terminated;
  Unread unread;

  bool operator==(const ContainerState&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "waiting", self.waiting);
    visit(2, "running", self.running);
    visit(3, "terminated", self.terminated);
  }
};

struct ContainerStatus {
  ContainerName name;
  ContainerState state;
  ContainerState last_state;
  bool ready = false;
  std::int32_t restarts = 0;
  Unread unread;

  bool operator==(const ContainerStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "state", self.state);
    visit(3, "lastState", self.last_state);
    visit(4, "ready", self.ready);
    visit(5, "restartCount", self.restarts);
  }
};

struct PodStatus {
  PodPhase phase = PodPhase::kPending;
  TaskStatus task = TaskStatus::kPending;
  std::string reason;
  std::string message;  // For a waiting pod, why it waits: filled in when it is read, and never stored.
  NodeName promised_node;
  std::optional<WallTime> started_at;
  std::vector<ContainerStatus> containers;
  std::optional<Teardown> teardown;
  std::vector<std::string> warnings;
  Attempt attempt;  // Counts its placements. None before the first.
  Unread unread;

  bool operator==(const PodStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "phase", self.phase);
    visit(2, "taskStatus", self.task);
    visit(3, "reason", self.reason);
    visit(4, "message", self.message);
    visit(5, "nominatedNodeName", self.promised_node);
    visit(6, "startTime", self.started_at);
    visit(7, "containerStatuses", self.containers);
    visit(8, "teardown", self.teardown);
    visit(9, "warnings", self.warnings);
    visit.internal(10, self.attempt);
  }
};

using Pod = Resource<PodSpec, PodStatus>;

// Labels that a Job gives its pods.
inline constexpr const char* kJobNameLabel = "volcano.sh/job-name";
inline constexpr const char* kRoleLabel = "volcano.sh/task-spec";
inline constexpr const char* kIndexLabel = "volcano.sh/task-index";
inline constexpr const char* kJobNamespaceLabel = "volcano.sh/job-namespace";
inline constexpr const char* kQueueLabel = "volcano.sh/queue-name";

// Annotations by which a bare pod joins a PodGroup or, if it has none, a queue.
inline constexpr const char* kGroupAnnotation = "scheduling.k8s.io/group-name";
inline constexpr const char* kQueueAnnotation = "scheduling.volcano.sh/queue-name";

}  // namespace picket::sched
