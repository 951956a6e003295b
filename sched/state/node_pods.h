#pragma once

#include <algorithm>
#include <vector>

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
    auto entry = std::ranges::lower_bound(pods_, &requirements, std::less(), &Entry::requirements);
    const std::int32_t with_anti_affinity = requirements.rules.has_anti_affinity() ? 1 : 0;
    if (entry == pods_.end() || entry->requirements != &requirements) {
      entry = pods_.insert(entry, {requirements.sketch, &requirements});
      with_anti_affinity_ += with_anti_affinity;
    }
    PodCount& count = entry->count;
    count = {count.now + change.now, count.soon + change.soon};
    if (count.now != 0 || count.soon != 0) return;
    pods_.erase(entry);
    with_anti_affinity_ -= with_anti_affinity;
  }

  [[nodiscard]] bool any_has_anti_affinity() const { return with_anti_affinity_ > 0; }

  // Visits in order of address, so no decision may depend on the order.
  void for_each(const auto& visit) const {
    for (const Entry& each : pods_) {
      if (each.count.now > 0 || each.count.soon > 0) visit(*each.requirements);
    }
  }

  // Adds weigh(requirements) for each pod that may concern `sketch`.
  void sum_into(PodCount& sum, const PodSketch& sketch, const auto& weigh) const {
    for (const Entry& each : pods_) {
      if (!sketch.may_concern(each.sketch)) continue;
      const std::int64_t weight = weigh(*each.requirements);
      sum = {sum.now + weight * each.count.now, sum.soon + weight * each.count.soon};
    }
  }

  // The pods that match, and that are neither only promised nor being released.
  [[nodiscard]] std::int64_t count_bound(const PodMatcher& pods) const {
    std::int64_t sum = 0;
    for (const Entry& each : pods_) {
      if (pods.sketch.meets(each.sketch.has) && pods.matches(each.requirements->identity))
        sum += std::min(each.count.now, each.count.soon);
    }
    return sum;
  }

 private:
  struct Entry {
    PodSketch sketch;  // A copy, so that a scan reads consecutive memory.
    const PodRequirements* requirements = nullptr;
    PodCount count;
  };

  std::vector<Entry> pods_;
  std::int32_t with_anti_affinity_ = 0;
};

}  // namespace picket::sched
