#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "platform/network/netlink.h"
#include "platform/spec/network.h"

// Links, addresses, routes and neighbours.
namespace picket::platform {

inline constexpr Mtu kTunnelOverhead{50};

using LinkIndex = Number<struct LinkIndexTag, std::int32_t>;
using MacAddress = std::array<std::uint8_t, 6>;

// Each link's MAC follows from an IP address, so that no neighbour ever has to be asked for its own.
MacAddress mac_of(Ipv4 address);

struct Link {
  LinkIndex index;
  Mtu mtu;
  std::string alias;
};

struct InterfaceAddress {
  std::string interface;
  Ipv4 address;
  Subnet subnet;
};
Result<std::vector<InterfaceAddress>> read_interface_addresses();

// In /proc/sys/net/ipv4/conf/LINK.
std::string link_setting_path(const std::string& link, std::string_view name);
// Sets up a new link of picket's on the node's side, before the link is up.
Result<> configure_link(const std::string& link);

struct Route {
  Subnet to;
  LinkIndex link;
  Ipv4 via;
  Ipv4 source;
  std::uint32_t metric = 0;

  auto operator<=>(const Route&) const = default;
};

class Links {
 public:
  static Result<Links> open();

  // Nothing if there is none.
  Result<std::optional<Link>> find(const std::string& name);
  Result<Link> get(const std::string& name);
  // Each makes its link down. A fault names the kernel's module if that is missing.
  Result<> add_bridge(const std::string& name);
  Result<> add_tunnel(const std::string& name, Ipv4 local, Ipv4 gateway, Mtu mtu);
  // The peer is `eth0` in that network namespace.
  Result<> add_veth(const std::string& name, const Fd& peer_namespace, Ipv4 peer_address, Mtu mtu);
  Result<> set_up(LinkIndex link, const std::string& alias = {});
  // Succeeds if there is none.
  Result<> remove(const std::string& name);

  Result<> add_address(LinkIndex link, Ipv4 address);
  Result<> add_route(const Route& route);
  Result<> add_neighbour(LinkIndex link, Ipv4 address);
  // Sends frames for a peer's gateway to that peer's address.
  Result<> add_tunnel_peer(LinkIndex tunnel, Ipv4 gateway, Ipv4 address);
  // Removes the routes over this link that are not among `kept`.
  Result<> remove_other_routes(LinkIndex link, const std::set<Subnet>& kept);

 private:
  explicit Links(Netlink socket) : socket_(std::move(socket)) {}

  Result<> add_link(const std::string& name, const char* kind, Ipv4 own, Mtu mtu,
                    const std::function<void(NetlinkRequest&)>& add_settings);

  Netlink socket_;
};

}  // namespace picket::platform
