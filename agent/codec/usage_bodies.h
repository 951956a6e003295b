#pragma once

#include <string>
#include <vector>

#include "sched/model/object.h"

// NodeMetrics and PodMetrics.
namespace picket::agent {

inline constexpr std::string_view kUsageApiVersion = "metrics.k8s.io/v1beta1";

struct Measured {
  const sched::Object* object = nullptr;  // A Node or a Pod.
  WallTime at;
  Duration window{0};
  sched::ResourceList amounts;
};

std::string usage_body(const Measured& measured);
std::string usage_list_body(sched::Kind kind, const std::vector<Measured>& list);

}  // namespace picket::agent
