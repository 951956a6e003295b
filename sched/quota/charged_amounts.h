#pragma once

#include "sched/model/pod/pod_spec.h"
#include "sched/model/values/resource_vector.h"
#include "sched/quota/scopes.h"

// How much a pod is charged, which follows from its spec. Whether it is charged is in pod_charges.h.
namespace picket::sched {

// How much a pod counts against each quota that covers it.
struct QuotaCharge {
  // The containers that omit a request or a limit of cpu or memory. A quota on that key refuses the pod.
  struct Unspecified {
    Dimension dimension;
    std::vector<std::string> containers;
  };

  ResourceAmounts amounts;  // Its requests, kPods, its limits, and kPodRecords.
  std::vector<Unspecified> unspecified;
  ScopeTraits traits;
  std::map<Dimension, Quantity::Notation> notations;  // Of the amounts that were not written in decimal.

  static QuotaCharge of(const PodSpec& spec, Dimensions& dimensions);
  // The part that also counts against a node and a queue: the requests, and kPods.
  [[nodiscard]] ResourceAmounts requests() const;
};

}  // namespace picket::sched
