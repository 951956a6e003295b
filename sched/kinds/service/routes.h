#pragma once

#include "sched/kinds/endpoints/endpoints.h"
#include "sched/kinds/service/service.h"

namespace picket::sched {

// All that a node needs to carry one Service's traffic and to answer for its names.
struct ServiceRoutes {
  NamespaceName name_space;
  ObjectName name;
  std::optional<ServiceSpec> spec;  // Nothing once the Service is deleted.
  bool on_nodes = false;
  std::vector<EndpointSubset> subsets;
  Unread unread;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name_space);
    visit.internal(2, self.name);
    visit.internal(3, self.spec);
    visit.internal(4, self.on_nodes);
    visit.internal(5, self.subsets);
  }
};

}  // namespace picket::sched
