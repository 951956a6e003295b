#pragma once

#include <optional>

#include "sched/objects/pod.h"

// What the scheduler asks of a node, and what the node reports. Each states a whole, so repeating it is
// harmless.
namespace picket::sched {

// One placement of one pod.
struct TaskId {
  Uid pod;
  Attempt attempt;

  auto operator<=>(const TaskId&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.pod);
    visit.internal(2, self.attempt);
  }
};

// Goal and Stage are compared by order and never grow: what is new goes into a field beside them.

// For one task it only moves forwards. With kKeep the result is committed, and only the output is wanted.
enum class Goal : std::uint8_t { kPrepare, kRun, kStop, kKeep };

// A gang whose minimum is all on one node needs no commit to start: that node runs the tasks of a cohort
// once `size` of them are prepared.
struct Cohort {
  Revision id;
  std::int32_t size = 0;
  Unread unread;

  bool operator==(const Cohort&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.id);
    visit.internal(2, self.size);
  }
};

// With the value "true", a pod's output starts out held for a reader that is on its way.
inline constexpr const char* kAttachedAnnotation = "picket/attached";

struct Assignment {
  TaskId task;
  NodeName node;
  NamespaceName name_space;
  ObjectName name;
  Goal goal = Goal::kPrepare;
  Seconds grace{0};              // With kStop.
  std::optional<Cohort> cohort;  // With kRun.
  PodSpec spec;                  // With kKeep, only its containers' names.
  bool attached = false;
  std::vector<DeviceGrant> devices;
  Unread unread;

  bool operator==(const Assignment&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.task);
    visit.internal(2, self.node);
    visit.internal(3, self.name_space);
    visit.internal(4, self.name);
    visit.internal(5, self.goal);
    visit.internal(6, self.grace);
    visit.internal(7, self.cohort);
    visit.internal(8, self.spec);
    visit.internal(9, self.attached);
    visit.internal(10, self.devices);
  }
};

// Nothing for a pod that is not placed. A node stops and forgets a task that is no longer assigned to it.
std::optional<Assignment> assignment_of(const Pod& pod);

// Stages may be skipped: a quick pod's first report may be kGone. One that was stopped before it started is
// kGone with no containers ended.
enum class Stage : std::uint8_t { kPrepared, kUnprepared, kRunning, kReleasing, kStuck, kGone };

struct Report {
  TaskId task;
  Stage stage = Stage::kPrepared;
  std::vector<ContainerStatus> containers;
  std::string message;  // With kUnprepared.
  std::vector<std::string> warnings;
  std::optional<Teardown> teardown;  // With kStuck. The scheduler sets `since`.
  std::vector<ContainerStatus> init_containers;
  bool out_of_time = false;  // The node stopped it at its run limit.
  Unread unread;

  bool operator==(const Report&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.task);
    visit.internal(2, self.stage);
    visit.internal(3, self.containers);
    visit.internal(4, self.message);
    visit.internal(5, self.warnings);
    visit.internal(6, self.teardown);
    visit.internal(7, self.init_containers);
    visit.internal(8, self.out_of_time);
  }
};

}  // namespace picket::sched
