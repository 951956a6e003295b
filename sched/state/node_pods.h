#pragma once

#include <map>

#include "sched/state/pod_requirements.h"

namespace picket::sched {

// A count of pods on a node: now, and once releasing pods are gone and promised pods are bound.
struct PodCount {
  std::int64_t now = 0;
  std::int64_t soon = 0;
};

// The pods on one node, counted by their requirements, for anti-affinity, ports and topology spread. Each
// PodRequirements must outlive its count.
class NodePods {
 public:
  void add(const PodRequirements& requirements, PodCount change) {
    const auto [entry, added] = pods_.try_emplace(&requirements);
    const std::int32_t with_anti_affinity = requirements.rules.has_anti_affinity() ? 1 : 0;
    if (added) with_anti_affinity_ += with_anti_affinity;
    PodCount& count = entry->second;
    count = {count.now + change.now, count.soon + change.soon};
    if (count.now != 0 || count.soon != 0) return;
    pods_.erase(entry);
    with_anti_affinity_ -= with_anti_affinity;
  }

  [[nodiscard]] bool any_has_anti_affinity() const { return with_anti_affinity_ > 0; }

  // Visits in order of address, so no decision may depend on the order.
  void for_each(const auto& visit) const {
    for (const auto& [requirements, count] : pods_) {
      if (count.now > 0 || count.soon > 0) visit(*requirements);
    }
  }
  // Adds weigh(requirements) for each pod.
  void sum_into(PodCount& sum, const auto& weigh) const {
    for (const auto& [requirements, count] : pods_) {
      const std::int64_t weight = weigh(*requirements);
      sum = {sum.now + weight * count.now, sum.soon + weight * count.soon};
    }
  }

 private:
  std::map<const PodRequirements*, PodCount> pods_;
  std::int32_t with_anti_affinity_ = 0;
};

}  // namespace picket::sched
