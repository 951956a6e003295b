#pragma once

#include "sched/model/descriptor.h"

namespace picket::sched {

struct ReplicaSetSpec : AppSpec {
  std::optional<std::int32_t> replicas;

  bool operator==(const ReplicaSetSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "replicas", self.replicas);
    AppSpec::fields(self, visit);
  }
};

struct ReplicaSetStatus : ReplicatedStatus {
  std::int32_t terminating = 0;  // Stuck pods are left out.

  bool operator==(const ReplicaSetStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    ReplicatedStatus::fields(self, visit);
    visit(6, "terminatingReplicas", self.terminating);
  }
};

using ReplicaSet = Resource<ReplicaSetSpec, ReplicaSetStatus>;

template <>
inline constexpr Kind kKindOf<ReplicaSet> = Kind{17};

template <>
struct Registration<kKindOf<ReplicaSet>> {
  using Type = ReplicaSet;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
