#pragma once

#include <map>

#include "sched/state/pod_requirements.h"

namespace picket::sched {

// A count of pods: those that are on a node, and those that will be once all releases and promises are
// through.
struct PodCount {
  std::int64_t now = 0;
  std::int64_t soon = 0;
};

// The pods on one node, by demand, for the rules that look at other pods. Each demand must outlast its count.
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

  // The order is that of addresses, so nothing may depend on it.
  void for_each(const auto& visit) const {
    for (const auto& [requirements, count] : pods_) {
      if (count.now > 0 || count.soon > 0) visit(*requirements);
    }
  }
  // Adds weigh(demand) for each pod.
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
