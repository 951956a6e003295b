#include "sched/model/values/resource_vector.h"

namespace picket::sched {

Dimensions::Dimensions()
    : numbers_{{{QuotaKey::Measure::kLivePods}, kPods}, {{QuotaKey::Measure::kAllPods}, kPodRecords}},
      names_(2, ResourceName("pods")) {}

Dimension Dimensions::of(const QuotaKey& key) {
  const auto [entry, added] = numbers_.try_emplace(key, static_cast<std::uint32_t>(names_.size() + 1));
  if (added) names_.push_back(key.resource);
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

}  // namespace picket::sched
