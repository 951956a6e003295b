#include "sched/model/values/resource_vector.h"

#include <algorithm>
#include <limits>

namespace picket::sched {

Dimensions::Dimensions()
    : numbers_{{{QuotaKey::Measure::kLivePods}, kPods}, {{QuotaKey::Measure::kAllPods}, kPodRecords}},
      keys_{{QuotaKey::Measure::kLivePods, ResourceName("pods")},
            {QuotaKey::Measure::kAllPods, ResourceName("pods")}} {}

Dimension Dimensions::of(const QuotaKey& key) {
  const auto [entry, added] = numbers_.try_emplace(key, static_cast<std::uint32_t>(keys_.size() + 1));
  if (added) {
    keys_.push_back(key);
    resources_.insert(key.resource);
  }
  return entry->second;
}

Dimension Dimensions::of(const ResourceName& name) {
  return name.text == "pods" ? kPods : of(QuotaKey{QuotaKey::Measure::kRequests, name});
}

std::vector<ResourceAmount> ResourceVector::nonzero() const {
  std::vector<ResourceAmount> items;
  for (std::uint32_t i = 0; i < amounts_.size(); ++i) {
    if (!amounts_[i].is_zero()) items.push_back({Dimension(i), amounts_[i]});
  }
  return items;
}

double fraction_of(Amount part, Amount whole) {
  if (part.is_zero()) return 0;
  if (whole.is_zero()) return std::numeric_limits<double>::infinity();
  // Uses whole units where thousandths would saturate.
  if (std::max(part, whole).milli() == INT64_MAX)
    return static_cast<double>(part.units()) / static_cast<double>(whole.units());
  return static_cast<double>(part.milli()) / static_cast<double>(whole.milli());
}

}  // namespace picket::sched
