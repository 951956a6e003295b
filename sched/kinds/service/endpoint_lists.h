#pragma once

#include "sched/kinds/endpoints/endpoints.h"
#include "sched/kinds/service/service.h"
#include "sched/records/records.h"

namespace picket::sched {

// How a pod stands for the Services that select it.
enum class Serving : std::uint8_t { kAbsent, kUnready, kLastResort, kReady };
Serving serving_of(const Pod& pod);

// `pods` are those that the Service selects, and that are not absent.
Endpoints endpoints_of(const Records& records, const Service& service, const std::set<Serial>& pods);
// One for each subset.
std::vector<EndpointSlice> slices_of(const Service& service, const Endpoints& endpoints);

}  // namespace picket::sched
