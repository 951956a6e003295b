#pragma once

#include "sched/quota/usage.h"

// Whether a namespace's quotas allow more pods.
namespace picket::sched {

struct QuotaExceeded {
  struct Excess {
    ResourceName key;
    Quantity requested;
    Quantity used;
    Quantity releasing;
    Quantity promised;
    Quantity limited;
  };
  ObjectName quota;
  std::vector<Excess> excesses;
};

// A quota limits cpu or memory, and some containers do not say how much they need.
struct QuotaMustSpecify {
  ObjectName quota;
  std::map<ResourceName, std::vector<std::string>> containers;  // By the quota's key.
};

// Worded as Kubernetes words them.
std::string message_of(const QuotaExceeded& exceeded);
std::string message_of(const QuotaMustSpecify& unspecified);

std::optional<QuotaMustSpecify> check_specified(const NamespaceAccount& account, const QuotaCharge& pod);

// For pods that are yet to be created, whose charges to this quota sum to `charge`. If the pods are
// `promised` already, that promise is not held against them.
std::optional<QuotaExceeded> check_hard_limits(const Dimensions& dimensions, const ObjectName& name,
                                               const QuotaAccount& quota, const ResourceVector& charge,
                                               Horizon horizon, bool promised);

// For a bare pod, which is charged when it is created. As in Kubernetes, only current usage counts against
// it. The error is the message for the caller.
Result<> check_bare_pod(const Dimensions& dimensions, const NamespaceAccount& account,
                        const QuotaCharge& pod);

// How many such pods, up to `most`, the quotas allow now.
std::int32_t pods_allowed(const NamespaceAccount& account, const QuotaCharge& pod, std::int32_t most);

}  // namespace picket::sched
