#include "sched/quota/charged_amounts.h"

#include <algorithm>

#include "sched/quota/pod_requests.h"

namespace picket::sched {
namespace {

using Measure = QuotaKey::Measure;

void add_amounts(QuotaCharge& charge, const PodSpec& spec, Measure measure, Dimensions& dimensions) {
  const bool limits = measure == Measure::kLimits;
  for (const ResourceName& name : {ResourceName("cpu"), ResourceName("memory")}) {
    std::vector<std::string> lacking;
    for (const std::vector<Container>* containers : {&spec.init_containers, &spec.containers}) {
      for (const Container& each : *containers) {
        if (!(limits ? each.resources.limits : each.resources.requests).contains(name))
          lacking.push_back(each.name.text);
      }
    }
    std::ranges::sort(lacking);
    if (!lacking.empty()) charge.unspecified.push_back({dimensions.of({measure, name}), std::move(lacking)});
  }
  for (const auto& [name, sum] : limits ? limits_of(spec) : requests_of(spec)) {
    if (sum.amount().is_zero()) continue;
    const Dimension dimension = dimensions.of({measure, name});
    charge.amounts.push_back({dimension, sum.amount()});
    if (sum.notation() != Quantity::Notation::kDecimal) charge.notations[dimension] = sum.notation();
  }
}

}  // namespace

QuotaCharge QuotaCharge::of(const PodSpec& spec, Dimensions& dimensions) {
  QuotaCharge charge{.traits = ScopeTraits::of(spec)};
  add_amounts(charge, spec, Measure::kRequests, dimensions);
  charge.amounts.push_back({kPods, kOneUnit});
  add_amounts(charge, spec, Measure::kLimits, dimensions);
  charge.amounts.push_back({kPodRecords, kOneUnit});
  return charge;
}

ResourceAmounts QuotaCharge::requests() const {
  return {amounts.begin(), std::next(std::ranges::find(amounts, kPods, &ResourceAmount::dimension))};
}

}  // namespace picket::sched
