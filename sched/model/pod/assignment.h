#pragma once

#include <optional>

#include "sched/model/pod/config.h"
#include "sched/model/pod/pod.h"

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

// A file that every container of a pod sees, read-only. Those with one parent make up that directory, which
// hides the node's own. A pod's directories are fixed when it is prepared; the files in them are not.
struct GivenFile {
  std::string path;  // Absolute.
  std::string content;
  FileMode mode = kDefaultFileMode;  // Its owner is the user of the pod's first main container.
  bool secret = false;               // Its directory is kept off the disk.
  Unread unread;

  bool operator==(const GivenFile&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.path);
    visit.internal(2, self.content);
    visit.internal(3, self.mode);
    visit.internal(4, self.secret);
  }
};

// The place that a pod has in its job's briefing.
struct Membership {
  Serial job;
  RoleName role;
  std::int32_t index = 0;
  Port ssh_port;
  Unread unread;

  bool operator==(const Membership&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.job);
    visit.internal(2, self.role);
    visit.internal(3, self.index);
    visit.internal(4, self.ssh_port);
  }
};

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
  // A running pod follows changes to these two.
  std::vector<GivenFile> files;
  std::vector<Config> configs;  // The node fills them in, since many pods may share one.
  Labels field_values;          // The labels and annotations that its variables name, by field path.
  std::optional<Membership> member;
  bool has_ttl = false;  // Its job states ttlSecondsAfterFinished, so its output is dropped last.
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
    visit.internal(12, self.files);
    visit.internal(13, self.configs);
    visit.internal(14, self.field_values);
    visit.internal(15, self.member);
    visit.internal(80, self.has_ttl);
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
  std::string pulling;       // With kPrepared: not yet, and how far its images have got. It is never stored.
  bool output_capped = false;  // The node's cap has dropped some of its output. Also reported with kKeep.
  std::string evicted;         // Not empty if the node stopped the pod for passing a disk limit: the message.
  bool start_ordered = false;  // The node has decided to run the task, and with it the whole of its cohort.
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
    visit.internal(9, self.evicted);
    visit.internal(10, self.start_ordered);
    visit.internal(60, self.pulling);
    visit.internal(80, self.output_capped);
  }
};

}  // namespace picket::sched
