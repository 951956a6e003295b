#pragma once

#include "sched/kinds/apps/app_kind.h"
#include "sched/kinds/replica_set/replica_set.h"

namespace picket::sched {

inline constexpr const char* kTemplateHashLabel = "pod-template-hash";
inline constexpr const char* kRevisionAnnotation = "deployment.kubernetes.io/revision";
// Reasons of the condition Progressing, by which clients tell that a rollout is over.
inline constexpr const char* kRolloutComplete = "NewReplicaSetAvailable";
inline constexpr const char* kRolloutFailed = "ProgressDeadlineExceeded";
// The reason for waiting of a Deployment that has gone back to its old pods.
inline constexpr const char* kRolloutHalted = "RolloutHalted";

enum class DeploymentStrategyType : std::uint8_t { kRollingUpdate, kRecreate };
constexpr auto names(DeploymentStrategyType) { return spellings("RollingUpdate", "Recreate"); }

struct DeploymentStrategy {
  DeploymentStrategyType type = DeploymentStrategyType::kRollingUpdate;
  std::optional<RollingUpdate> rolling;  // Once admitted, set unless the type is Recreate.
  Unread unread;

  bool operator==(const DeploymentStrategy&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "type", self.type);
    visit(2, "rollingUpdate", self.rolling);
  }
};

struct DeploymentSpec : AppSpec {
  std::optional<std::int32_t> replicas;
  DeploymentStrategy strategy;
  std::optional<std::int32_t> history_limit;
  std::optional<bool> paused;  // Once admitted, true or nothing.
  std::optional<Seconds> progress_deadline;

  bool operator==(const DeploymentSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "replicas", self.replicas);
    AppSpec::fields(self, visit);
    visit(2, "strategy", self.strategy);
    visit(3, "revisionHistoryLimit", self.history_limit);
    visit(4, "paused", self.paused);
    visit(5, "progressDeadlineSeconds", self.progress_deadline);
  }
};

struct DeploymentStatus : ReplicatedStatus {
  std::int32_t unavailable = 0;
  TemplateRevision revision;
  Serial displaced_set;  // Until a rollout completes: the last set whose healthy pod made room for a new one.
  std::string halted_by;  // How a pod of this revision then failed. The old set then has its replicas back.

  bool operator==(const DeploymentStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    ReplicatedStatus::fields(self, visit);
    visit(5, "updatedReplicas", self.updated);
    visit(6, "unavailableReplicas", self.unavailable);
    visit.internal(7, self.revision);
    visit.internal(8, self.displaced_set);
    visit.internal(9, self.halted_by);
  }
};

using Deployment = Resource<DeploymentSpec, DeploymentStatus>;

template <>
inline constexpr Kind kKindOf<Deployment> = Kind{18};

template <>
struct Registration<kKindOf<Deployment>> {
  using Type = Deployment;
  static const Descriptor& descriptor();
};

// Zero if the annotation is missing.
TemplateRevision revision_of(const ReplicaSet& set);
// The set's template, as its Deployment had it.
PodTemplate template_without_hash(const ReplicaSet& set);

}  // namespace picket::sched
