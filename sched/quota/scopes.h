#pragma once

#include "sched/model/objects/namespace.h"
#include "sched/model/pod/pod_spec.h"

// Which pods a quota counts.
namespace picket::sched {

// All that a quota's scopes can ask about a pod.
struct ScopeTraits {
  bool terminating = false;  // It has a run-time limit.
  bool best_effort = false;
  bool crosses_namespaces = false;
  PriorityClassName priority_class;

  static ScopeTraits of(const PodSpec& spec);
  auto operator<=>(const ScopeTraits&) const = default;
};

using Scopes = std::vector<ScopeRequirement>;  // All must hold.

// Those of `scopes` and of `scopeSelector` together.
Scopes scopes_of(const QuotaSpec& spec);
bool within(const Scopes& scopes, const ScopeTraits& pod);

}  // namespace picket::sched
