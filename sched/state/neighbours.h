#pragma once

#include <map>

#include "sched/state/demand.h"

namespace picket::sched {

// A count of pods: those that are on a node, and those that will be once all releases and promises are
// through.
struct Presence {
  std::int64_t now = 0;
  std::int64_t soon = 0;
};

// The pods on one node, by demand, for the rules that look at other pods. Each demand must outlast its count.
class Neighbours {
 public:
  void add(const Demand& demand, Presence change) {
    const auto [entry, added] = pods_.try_emplace(&demand);
    const std::int32_t wary = demand.rules.is_wary() ? 1 : 0;
    if (added) wary_ += wary;
    Presence& count = entry->second;
    count = {count.now + change.now, count.soon + change.soon};
    if (count.now != 0 || count.soon != 0) return;
    pods_.erase(entry);
    wary_ -= wary;
  }

  [[nodiscard]] bool has_wary() const { return wary_ > 0; }

  // The order is that of addresses, so nothing may depend on it.
  void for_each(const auto& visit) const {
    for (const auto& [demand, count] : pods_) {
      if (count.now > 0 || count.soon > 0) visit(*demand);
    }
  }
  // Adds weigh(demand) for each pod.
  void sum_into(Presence& sum, const auto& weigh) const {
    for (const auto& [demand, count] : pods_) {
      const std::int64_t weight = weigh(*demand);
      sum = {sum.now + weight * count.now, sum.soon + weight * count.soon};
    }
  }

 private:
  std::map<const Demand*, Presence> pods_;
  std::int32_t wary_ = 0;
};

}  // namespace picket::sched
