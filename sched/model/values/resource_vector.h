#pragma once

#include <map>
#include <vector>

#include "sched/model/values/resources.h"

namespace picket::sched {

// Something that is counted, by a small number. The numbers depend on history, so no decision may.
using Dimension = Number<struct DimensionTag, std::uint32_t>;
inline constexpr Dimension kPods{1};        // Those that are not finished.
inline constexpr Dimension kPodRecords{2};  // Finished ones too.

class Dimensions {
 public:
  Dimensions();

  Dimension of(const QuotaKey& key);
  Dimension of(const ResourceName& name);  // As nodes offer it and pods request it.
  [[nodiscard]] const ResourceName& resource(Dimension dimension) const {
    return names_.at(dimension.value - 1);
  }

 private:
  std::map<QuotaKey, Dimension> numbers_;
  std::vector<ResourceName> names_;
};

struct ResourceAmount {
  Dimension dimension;
  Amount amount;

  bool operator==(const ResourceAmount&) const = default;
};
// A few positive amounts, in order of name.
using ResourceAmounts = std::vector<ResourceAmount>;

// An amount in every dimension.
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
  // What is not zero.
  [[nodiscard]] std::vector<ResourceAmount> nonzero() const;

 private:
  std::vector<Amount> amounts_;
};

}  // namespace picket::sched
