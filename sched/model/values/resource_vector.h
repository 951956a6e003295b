#pragma once

#include <map>
#include <set>
#include <vector>

#include "sched/model/values/resources.h"

namespace picket::sched {

// A small index for a resource or a quota key. Indexes depend on the order of first use, so no decision may
// depend on their values.
using Dimension = Number<struct DimensionTag, std::uint32_t>;
inline constexpr Dimension kPods{1};        // Pods that are not finished.
inline constexpr Dimension kPodRecords{2};  // All pods, finished ones too.

class Dimensions {
 public:
  Dimensions();

  Dimension of(const QuotaKey& key);
  Dimension of(const ResourceName& name);  // The dimension of that resource's requests.
  [[nodiscard]] const QuotaKey& key(Dimension dimension) const { return keys_.at(dimension.value - 1); }
  [[nodiscard]] const ResourceName& resource(Dimension dimension) const { return key(dimension).resource; }
  // Every resource that has had a dimension. None is forgotten, so admission bounds their number.
  [[nodiscard]] const std::set<ResourceName>& resources() const { return resources_; }

 private:
  std::map<QuotaKey, Dimension> numbers_;
  std::vector<QuotaKey> keys_;
  std::set<ResourceName> resources_;
};

struct ResourceAmount {
  Dimension dimension;
  Amount amount;

  bool operator==(const ResourceAmount&) const = default;
};
// A sparse list of positive amounts, in order of resource name.
using ResourceAmounts = std::vector<ResourceAmount>;

// A dense vector: an amount for every dimension.
class ResourceVector {
 public:
  Amount operator[](Dimension dimension) const {
    return dimension.value < amounts_.size() ? amounts_[dimension.value] : Amount();
  }
  Amount& at(Dimension dimension) {
    if (dimension.value >= amounts_.size()) amounts_.resize(dimension.value + 1);
    return amounts_[dimension.value];
  }
  void add(const ResourceAmount& item, std::int32_t count) {
    at(item.dimension) += count < 0 ? Amount() - item.amount.times(-count) : item.amount.times(count);
  }
  void add(const ResourceAmounts& items, std::int32_t count) {
    for (const ResourceAmount& item : items) add(item, count);
  }
  // The amounts that are not zero.
  [[nodiscard]] std::vector<ResourceAmount> nonzero() const;

 private:
  std::vector<Amount> amounts_;
};

// Infinite if only `whole` is zero.
double fraction_of(Amount part, Amount whole);

}  // namespace picket::sched
