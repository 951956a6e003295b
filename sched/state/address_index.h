#pragma once

#include <map>
#include <set>

#include "sched/model/objects/node.h"

namespace picket::sched {

// The addresses that pods hold, and the subnets that nodes do.
class AddressIndex {
 public:
  // In each of these, either pointer may be null.
  void follow(const Node* before, const Node* after);
  void follow(const Pod* before, const Pod* after);

  // Those of the oldest node whose flags state any, or else the defaults.
  [[nodiscard]] MeshSubnets subnets() const {
    return stated_.empty() ? MeshSubnets() : stated_.begin()->second;
  }
  [[nodiscard]] bool has_pods() const { return !held_.empty(); }
  [[nodiscard]] bool has_pods_in(const Subnet& subnet) const;
  // The search starts at a place that `turn` decides, so that an address is seldom used again soon.
  [[nodiscard]] std::optional<Ipv4> free_address_in(const Subnet& subnet, Revision turn) const;
  [[nodiscard]] std::optional<Subnet> free_node_subnet() const;

 private:
  std::map<Serial, MeshSubnets> stated_;
  std::set<Subnet> of_nodes_;
  std::set<Ipv4> held_;
};

}  // namespace picket::sched
