#pragma once

#include "sched/model/pod/affinity.h"

namespace picket::sched {

// The selector's labels and expressions, as one list.
inline Selector requirements_in(const LabelSelector& selector) {
  Selector all;
  for (const auto& [key, value] : selector.labels) all.push_back({key, Operator::kIn, {value}});
  all.insert(all.end(), selector.expressions.begin(), selector.expressions.end());
  return all;
}

}  // namespace picket::sched
