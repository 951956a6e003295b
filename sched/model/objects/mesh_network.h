#pragma once

#include "sched/model/objects/node.h"

namespace picket::sched {

struct NodeRoute {
  IpAddress address;
  std::vector<Subnet> subnets;
  Unread unread;

  bool operator==(const NodeRoute&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.address);
    visit.internal(2, self.subnets);
  }
};

// What every node must know to reach pods and Services.
struct MeshNetwork {
  Subnet services;
  std::map<NodeName, NodeRoute> nodes;  // Those that have a subnet.
  Unread unread;

  bool operator==(const MeshNetwork&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.services);
    visit.internal(2, self.nodes);
  }
};

}  // namespace picket::sched
