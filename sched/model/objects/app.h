#pragma once

#include "sched/model/pod/label_selector.h"
#include "sched/model/pod/pod_spec.h"

// An app is an object of apps/v1 that keeps pods running: a Deployment, ReplicaSet, DaemonSet or StatefulSet.
// Each of those kinds extends these types.
namespace picket::sched {

struct AppSpec {
  std::optional<LabelSelector> selector;  // For clients alone: picket knows an app's pods by their owner.
  PodTemplate pod;
  std::optional<Seconds> min_ready;
  Unread unread;

  bool operator==(const AppSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(21, "selector", self.selector);
    visit(22, "template", self.pod);
    visit(23, "minReadySeconds", self.min_ready);
  }
};

// Counts the versions of an app's template. An undo gives an earlier version the next number.
using TemplateRevision = Number<struct TemplateRevisionTag, std::int64_t>;
inline constexpr const char* kChangeCauseAnnotation = "kubernetes.io/change-cause";

using CollisionCount = Number<struct CollisionCountTag, std::int32_t>;

struct AppStatus {
  // The kinds spell these five differently. None counts a deleted pod.
  std::int32_t wanted = 0;
  std::int32_t pods = 0;
  std::int32_t updated = 0;
  std::int32_t ready = 0;
  std::int32_t available = 0;

  Generation observed;
  std::vector<Condition> conditions;
  CollisionCount collisions;  // Of the template's hash.
  std::string rerun_cause;    // Of the latest pod that was evicted or failed.
  std::int32_t replacements_owed = 0;
  std::int32_t failures = 0;  // Pods that have failed since all were last available.
  // These are filled in when the app is read.
  std::int64_t restarts = 0;
  std::int32_t crash_looping = 0;
  std::optional<WaitingReason> waiting;
  Unread unread;

  bool operator==(const AppStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(21, "observedGeneration", self.observed);
    visit(22, "conditions", self.conditions);
    visit(23, "collisionCount", self.collisions);
    visit(24, "rerunCause", self.rerun_cause);
    visit.internal(25, self.replacements_owed);
    visit.internal(26, self.failures);
    visit(27, "restarts", self.restarts);
    visit(28, "crashLooping", self.crash_looping);
    visit(29, "waiting", self.waiting);
  }
};

// The status of a kind that has spec.replicas.
struct ReplicatedStatus : AppStatus {
  bool operator==(const ReplicatedStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.wanted);
    visit(2, "replicas", self.pods);
    visit(3, "readyReplicas", self.ready);
    visit(4, "availableReplicas", self.available);
    AppStatus::fields(self, visit);
  }
};

// The shared parts of an app of any kind. The pointers are into the object.
struct AppParts {
  AppSpec* spec;
  AppStatus* status;
  std::optional<std::int32_t>* replicas;  // Null for a kind that cannot be scaled.
};

// The same, for reading.
struct ReadApp {
  const AppSpec* spec;
  const AppStatus* status;
  const std::optional<std::int32_t>* replicas;

  // The status may be a step behind the spec.
  [[nodiscard]] std::int32_t wanted() const {
    return replicas != nullptr ? replicas->value_or(1) : status->wanted;
  }
};

}  // namespace picket::sched
