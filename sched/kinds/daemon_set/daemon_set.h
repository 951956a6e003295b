#pragma once

#include "sched/kinds/apps/app_kind.h"

namespace picket::sched {

struct DaemonSetStrategy {
  UpdateStrategyType type = UpdateStrategyType::kRollingUpdate;
  std::optional<RollingUpdate> rolling;  // Once admitted, set if the type is RollingUpdate.
  Unread unread;

  bool operator==(const DaemonSetStrategy&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "type", self.type);
    visit(2, "rollingUpdate", self.rolling);
  }
};

struct DaemonSetSpec : AppSpec {
  DaemonSetStrategy strategy;
  std::optional<std::int32_t> history_limit;

  bool operator==(const DaemonSetSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    AppSpec::fields(self, visit);
    visit(1, "updateStrategy", self.strategy);
    visit(2, "revisionHistoryLimit", self.history_limit);
  }
};

// Every count is of nodes.
struct DaemonSetStatus : AppStatus {
  std::int32_t misscheduled = 0;
  std::int32_t unavailable = 0;

  bool operator==(const DaemonSetStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "desiredNumberScheduled", self.wanted);
    visit(2, "currentNumberScheduled", self.pods);
    visit(3, "numberReady", self.ready);
    visit(4, "numberAvailable", self.available);
    visit(5, "updatedNumberScheduled", self.updated);
    visit(6, "numberMisscheduled", self.misscheduled);
    visit(7, "numberUnavailable", self.unavailable);
    AppStatus::fields(self, visit);
  }
};

using DaemonSet = Resource<DaemonSetSpec, DaemonSetStatus>;

template <>
inline constexpr Kind kKindOf<DaemonSet> = Kind{19};

template <>
struct Registration<kKindOf<DaemonSet>> {
  using Type = DaemonSet;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
