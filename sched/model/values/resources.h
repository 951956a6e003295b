#pragma once

#include <map>

#include "base/id.h"
#include "sched/model/values/quantity.h"

namespace picket::sched {

using ResourceName = Name<struct ResourceNameTag>;

// Amounts as a manifest lists them: a zero that is written differs from one that is left out.
using ResourceList = std::map<ResourceName, Quantity>;

// A counted device, such as nvidia.com/gpu.
bool is_extended(const ResourceName& name);
bool is_bytes(const ResourceName& name);
// A sum, written as suits its resource. What is below zero shows as zero.
Quantity quantity_of(const ResourceName& name, Amount amount);

// What one key of a ResourceQuota bounds.
struct QuotaKey {
  enum class Measure : std::uint8_t { kRequests, kLimits, kLivePods, kAllPods, kObjects };

  Measure measure = Measure::kRequests;
  // For kRequests and kLimits, the resource. For kObjects, a kind's plural and its API group.
  ResourceName resource;

  auto operator<=>(const QuotaKey&) const = default;
};

// Fails for a key that Kubernetes does not know, or whose limit picket would not enforce.
Result<QuotaKey> parse_quota_key(const ResourceName& key);

}  // namespace picket::sched
