#pragma once

#include "sched/kinds/apps/app_kind.h"
#include "sched/model/storage.h"

namespace picket::sched {

enum class PodManagement : std::uint8_t { kOrderedReady, kParallel };
constexpr auto names(PodManagement) { return spellings("OrderedReady", "Parallel"); }

struct Partitioning {
  std::int32_t partition = 0;  // So many of the first pods keep the current revision.
  Unread unread;

  bool operator==(const Partitioning&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "partition", self.partition);
    visit.skipped({"maxUnavailable"});  // Kubernetes 1.34 drops it too.
  }
};

struct StatefulSetStrategy {
  std::optional<UpdateStrategyType> type;
  std::optional<Partitioning> rolling;
  Unread unread;

  bool operator==(const StatefulSetStrategy&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "type", self.type);
    visit(2, "rollingUpdate", self.rolling);
  }
};

enum class ClaimRetention : std::uint8_t { kRetain, kDelete };
constexpr auto names(ClaimRetention) { return spellings("Retain", "Delete"); }

struct ClaimRetentionPolicy {
  ClaimRetention when_deleted = ClaimRetention::kRetain;
  ClaimRetention when_scaled = ClaimRetention::kRetain;
  Unread unread;

  bool operator==(const ClaimRetentionPolicy&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "whenDeleted", self.when_deleted);
    visit(2, "whenScaled", self.when_scaled);
  }
};

struct Ordinals {
  std::int32_t start = 0;
  Unread unread;

  bool operator==(const Ordinals&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "start", self.start); }
};

struct ClaimTemplate : PersistentVolumeClaim {
  std::string api_version;
  std::string kind;

  bool operator==(const ClaimTemplate&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(4, "apiVersion", self.api_version);
    visit(5, "kind", self.kind);
    PersistentVolumeClaim::fields(self, visit);
  }
};

struct StatefulSetSpec : AppSpec {
  std::optional<std::int32_t> replicas;
  std::vector<ClaimTemplate> claims;
  ObjectName service;
  PodManagement management = PodManagement::kOrderedReady;
  StatefulSetStrategy strategy;
  std::optional<std::int32_t> history_limit;
  ClaimRetentionPolicy retention;
  std::optional<Ordinals> ordinals;

  [[nodiscard]] std::int32_t first_ordinal() const { return ordinals ? ordinals->start : 0; }
  [[nodiscard]] std::int32_t partition() const { return strategy.rolling ? strategy.rolling->partition : 0; }

  bool operator==(const StatefulSetSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "replicas", self.replicas);
    AppSpec::fields(self, visit);
    visit(2, "volumeClaimTemplates", self.claims);
    visit(3, "serviceName", self.service);
    visit(4, "podManagementPolicy", self.management);
    visit(5, "updateStrategy", self.strategy);
    visit(6, "revisionHistoryLimit", self.history_limit);
    visit(7, "persistentVolumeClaimRetentionPolicy", self.retention);
    visit(8, "ordinals", self.ordinals);
  }
};

struct StatefulSetStatus : ReplicatedStatus {
  std::int32_t current = 0;
  ObjectName current_revision;  // The last one that every pod was available with, or else the first.
  ObjectName update_revision;
  std::optional<std::int32_t>
      on_trial;  // The ordinal whose pod has yet to be available with `update_revision`.

  bool operator==(const StatefulSetStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    ReplicatedStatus::fields(self, visit);
    visit(5, "updatedReplicas", self.updated);
    visit(6, "currentReplicas", self.current);
    visit(7, "currentRevision", self.current_revision);
    visit(8, "updateRevision", self.update_revision);
    visit.internal(9, self.on_trial);
  }
};

using StatefulSet = Resource<StatefulSetSpec, StatefulSetStatus>;

template <>
inline constexpr Kind kKindOf<StatefulSet> = Kind{20};

template <>
struct Registration<kKindOf<StatefulSet>> {
  using Type = StatefulSet;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
