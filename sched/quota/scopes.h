#pragma once

#include "sched/model/objects/namespace.h"
#include "sched/model/pod/pod_spec.h"

// Which pods a quota counts.
namespace picket::sched {

// All that a quota's scopes can ask about a pod.
struct ScopeTraits {
  bool terminating = false;  // The pod has activeDeadlineSeconds.
  bool best_effort = false;
  bool crosses_namespaces = false;
  PriorityClassName priority_class;

  static ScopeTraits of(const PodSpec& spec);
  auto operator<=>(const ScopeTraits&) const = default;
};

using Scopes = std::vector<ScopeRequirement>;  // All must hold.

// The requirements of both `scopes` and `scopeSelector`.
Scopes scopes_of(const QuotaSpec& spec);
bool within(const Scopes& scopes, const ScopeTraits& pod);

}  // namespace picket::sched
