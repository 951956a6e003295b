#include "platform/network/node_links.h"

#include <net/if.h>

#include <algorithm>
#include <memory>

namespace picket::platform {
namespace {

constexpr Mtu kEthernetMtu{1500};

const InterfaceAddress* find_address(const std::vector<InterfaceAddress>& addresses, Ipv4 wanted) {
  const auto found = std::ranges::find(addresses, wanted, &InterfaceAddress::address);
  return found == addresses.end() ? nullptr : &*found;
}

// Agents that share a network namespace each have the same routes, told apart by this.
std::uint32_t metric_of(const Topology& topology) { return topology.own.gateway().value >> 8U & 0xFFFFU; }

// A link's settings cannot all be changed, so its alias says what it was made for.
Result<LinkIndex> make_link(Links& links, const std::string& name, const std::string& purpose,
                            const std::function<Result<>()>& add) {
  std::optional<Link> link = PICKET_TRY(links.find(name));
  if (!link || link->alias != purpose) {
    if (link) PICKET_TRY(links.remove(name));
    PICKET_TRY(add());
    PICKET_TRY(configure_link(name));
    link = PICKET_TRY(links.get(name));
  }
  PICKET_TRY(links.set_up(link->index, purpose));
  return link->index;
}

}  // namespace

Result<> check_no_overlap(const std::vector<Subnet>& subnets,
                          const std::vector<InterfaceAddress>& addresses) {
  for (const InterfaceAddress& each : addresses) {
    if (each.interface.starts_with(kLinkPrefix)) continue;
    for (const Subnet& subnet : subnets) {
      if (!subnet.overlaps(each.subnet)) continue;
      return fail(Error{fmt::format("{} overlaps {}, which {} is on; give the agents another --pod-subnet or "
                                    "--service-subnet",
                                    subnet, each.subnet, each.interface),
                        EADDRINUSE});
    }
  }
  return {};
}

bool has_pod_links() {
  const std::unique_ptr<struct if_nameindex, void (*)(struct if_nameindex*)> all(if_nameindex(),
                                                                                 if_freenameindex);
  const std::string prefix = fmt::format("{}p", kLinkPrefix);
  for (const auto* each = all.get(); each != nullptr && each->if_name != nullptr; ++each) {
    if (std::string_view(each->if_name).starts_with(prefix)) return true;
  }
  return false;
}

NodeLinks::NodeLinks(const std::string& id)
    : bridge_(fmt::format("{}b{}", kLinkPrefix, id)), tunnel_(fmt::format("{}v{}", kLinkPrefix, id)) {}

bool NodeLinks::exist() const { return if_nametoindex(bridge_.c_str()) != 0; }

Result<> NodeLinks::check(const Topology& topology, const std::vector<InterfaceAddress>& addresses) const {
  std::vector<Subnet> subnets = topology.own.subnets;
  subnets.push_back(topology.services);
  for (const NodeSubnets& peer : topology.peers)
    subnets.insert(subnets.end(), peer.subnets.begin(), peer.subnets.end());
  PICKET_TRY(check_no_overlap(subnets, addresses));
  const InterfaceAddress* holder = find_address(addresses, topology.own.gateway());
  if (holder == nullptr || holder->interface == bridge_) return {};
  return fail(Error{fmt::format("another mesh's agent on this machine has {}, on the link {}; give this mesh "
                                "another --pod-subnet and --service-subnet",
                                topology.own.subnets.front(), holder->interface),
                    EADDRINUSE});
}

Result<Mtu> NodeLinks::set_up(const Topology& topology,
                              const std::vector<InterfaceAddress>& addresses) const {
  Links links = PICKET_TRY(Links::open());
  const InterfaceAddress* own = find_address(addresses, topology.own.address);
  const Mtu uplink = own != nullptr && !own->address.is_loopback() ? PICKET_TRY(links.get(own->interface)).mtu
                                                                   : kEthernetMtu;
  const Mtu mtu(uplink.value - kTunnelOverhead.value);
  PICKET_TRY(set_up_bridge(links, topology));
  PICKET_TRY(set_up_tunnel(links, topology, addresses, mtu));
  return mtu;
}

Result<> NodeLinks::set_up_bridge(Links& links, const Topology& topology) const {
  const Ipv4 gateway = topology.own.gateway();
  const LinkIndex bridge = PICKET_TRY(make_link(links, bridge_, fmt::format("pod network at {}", gateway),
                                                [&] { return links.add_bridge(bridge_); }));
  PICKET_TRY(links.add_address(bridge, gateway));
  std::set<Subnet> routed(topology.own.subnets.begin(), topology.own.subnets.end());
  routed.insert({topology.services, {kNameServer, 32}});
  for (const Subnet& subnet : routed)
    PICKET_TRY(
        links.add_route({.to = subnet, .link = bridge, .source = gateway, .metric = metric_of(topology)}));
  return links.remove_other_routes(bridge, routed);
}

Result<> NodeLinks::set_up_tunnel(Links& links, const Topology& topology,
                                  const std::vector<InterfaceAddress>& addresses, Mtu mtu) const {
  std::vector<NodeSubnets> remote = topology.peers;
  std::erase_if(remote, [&](const NodeSubnets& peer) {
    return !peer.address || peer.address.is_loopback() || find_address(addresses, peer.address) != nullptr;
  });
  if (remote.empty()) return links.remove(tunnel_);
  const Ipv4 gateway = topology.own.gateway();
  // Peers take packets only from the address that this node gave them.
  const Ipv4 local = find_address(addresses, topology.own.address) != nullptr ? topology.own.address : Ipv4();
  const LinkIndex tunnel = PICKET_TRY(
      make_link(links, tunnel_, fmt::format("pod network at {}, from {}, MTU {}", gateway, local, mtu),
                [&] { return links.add_tunnel(tunnel_, local, gateway, mtu); }));
  std::set<Subnet> routed;
  for (const NodeSubnets& peer : remote) {
    PICKET_TRY(links.add_tunnel_peer(tunnel, peer.gateway(), peer.address));
    for (const Subnet& subnet : peer.subnets) {
      PICKET_TRY(links.add_route({subnet, tunnel, peer.gateway(), gateway, metric_of(topology)}));
      routed.insert(subnet);
    }
  }
  return links.remove_other_routes(tunnel, routed);
}

Result<> NodeLinks::remove() const {
  Links links = PICKET_TRY(Links::open());
  PICKET_TRY(links.remove(tunnel_));
  return links.remove(bridge_);
}

}  // namespace picket::platform
