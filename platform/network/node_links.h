#pragma once

#include <string>
#include <vector>

#include "platform/network/links.h"

namespace picket::platform {

// Fails if one of `subnets` overlaps a network that the machine is on.
Result<> check_no_overlap(const std::vector<Subnet>& subnets, const std::vector<InterfaceAddress>& addresses);

// The two links of one agent's pod network. A bridge with no ports holds the node's address on that network,
// and the routes that lead nowhere else. A VXLAN link reaches the pods of other machines.
class NodeLinks {
 public:
  explicit NodeLinks(const std::string& id);

  [[nodiscard]] const std::string& tunnel() const { return tunnel_; }
  // The bridge is made first and removed last, so it tells whether any part of the network is there.
  [[nodiscard]] bool exist() const;
  [[nodiscard]] bool has(std::string_view link) const { return link == bridge_ || link == tunnel_; }
  // Fails if the topology's subnets are in use on this machine.
  [[nodiscard]] Result<> check(const Topology& topology,
                               const std::vector<InterfaceAddress>& addresses) const;
  // Changes only what differs. Returns the MTU for pods.
  [[nodiscard]] Result<Mtu> set_up(const Topology& topology,
                                   const std::vector<InterfaceAddress>& addresses) const;
  [[nodiscard]] Result<> remove() const;

 private:
  Result<> set_up_bridge(Links& links, const Topology& topology) const;
  Result<> set_up_tunnel(Links& links, const Topology& topology,
                         const std::vector<InterfaceAddress>& addresses, Mtu mtu) const;

  std::string bridge_;
  std::string tunnel_;
};

bool has_pod_links();

}  // namespace picket::platform
