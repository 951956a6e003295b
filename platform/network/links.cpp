#include "platform/network/links.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/if_link.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>

#include <bit>

namespace picket::platform {
namespace {

constexpr int kMakeOrReplace = NLM_F_CREATE | NLM_F_REPLACE;

std::uint32_t on_wire(Ipv4 address) { return htonl(address.value); }

Ipv4 address_in(const sockaddr* address) {
  return {ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr)};
}

// Each node's tunnel has an id of its own, so that several agents can share a network namespace.
std::uint32_t tunnel_id_of(Ipv4 gateway) { return gateway.value >> 8U; }

NetlinkRequest route_request(int type, int flags, const Route& route) {
  NetlinkRequest request(
      type, flags,
      rtmsg{.rtm_family = AF_INET,
            .rtm_dst_len = route.to.prefix,
            .rtm_table = RT_TABLE_MAIN,
            .rtm_protocol = RTPROT_STATIC,
            .rtm_scope = static_cast<std::uint8_t>(route.via ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK),
            .rtm_type = RTN_UNICAST,
            .rtm_flags = route.via ? RTNH_F_ONLINK : 0U});
  request.put(RTA_DST, on_wire(route.to.first));
  request.put(RTA_OIF, route.link.value);
  request.put(RTA_PRIORITY, route.metric);
  if (route.via) request.put(RTA_GATEWAY, on_wire(route.via));
  if (route.source) request.put(RTA_PREFSRC, on_wire(route.source));
  return request;
}

}  // namespace

MacAddress mac_of(Ipv4 address) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(on_wire(address));
  return {0x0a, 0x70, bytes[0], bytes[1], bytes[2], bytes[3]};
}

Result<std::vector<InterfaceAddress>> read_interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) < 0) return fail(Error::from_errno("listing the node's addresses"));
  std::vector<InterfaceAddress> found;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET) continue;
    const std::string_view label = each->ifa_name;
    const Ipv4 address = address_in(each->ifa_addr);
    const auto prefix = static_cast<std::uint8_t>(std::popcount(address_in(each->ifa_netmask).value));
    found.push_back(
        {std::string(label.substr(0, label.find(':'))), address, Subnet::around(address, prefix)});
  }
  freeifaddrs(first);
  return found;
}

std::string link_setting_path(const std::string& link, std::string_view name) {
  return fmt::format("/proc/sys/net/ipv4/conf/{}/{}", link, name);
}

Result<> configure_link(const std::string& link) {
  // Or a pod could advertise itself to the node as an IPv6 router. A kernel may lack IPv6.
  std::ignore = write_setting(fmt::format("/proc/sys/net/ipv6/conf/{}/disable_ipv6", link), "1");
  // For ports at 127.0.0.1. The table drops all other such packets, and checks pods' source addresses.
  PICKET_TRY(write_setting(link_setting_path(link, "route_localnet"), "1"));
  PICKET_TRY(write_setting(link_setting_path(link, "rp_filter"), "2"));
  return write_setting(link_setting_path(link, "forwarding"), "1");
}

Result<Links> Links::open() { return Links(PICKET_TRY(Netlink::open(NETLINK_ROUTE))); }

Result<std::optional<Link>> Links::find(const std::string& name) {
  NetlinkRequest request(RTM_GETLINK, 0, ifinfomsg{});
  request.put_text(IFLA_IFNAME, name);
  std::optional<Link> link;
  const Result<> asked = socket_.ask("finding the link " + name, request, [&](const NetlinkMessage& reply) {
    const NetlinkAttributes attributes = reply.attributes<ifinfomsg>();
    const std::string_view alias = attributes[IFLA_IFALIAS].bytes();
    link = {LinkIndex(reply.header<ifinfomsg>().ifi_index), Mtu(attributes[IFLA_MTU].as<std::uint32_t>()),
            std::string(alias.substr(0, alias.find('\0')))};
  });
  if (!asked && asked.error().code != ENODEV) return fail(asked.error());
  return link;
}

Result<Link> Links::get(const std::string& name) {
  const std::optional<Link> link = PICKET_TRY(find(name));
  if (!link) return fail(fmt::format("the link {} has gone", name));
  return *link;
}

Result<> Links::add_link(const std::string& name, const char* kind, Ipv4 own, Mtu mtu,
                         const std::function<void(NetlinkRequest&)>& add_settings) {
  NetlinkRequest request(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{});
  request.put_text(IFLA_IFNAME, name);
  request.put(IFLA_ADDRESS, mac_of(own));
  if (mtu) request.put(IFLA_MTU, mtu.value);
  request.nest(IFLA_LINKINFO, [&] {
    request.put_text(IFLA_INFO_KIND, kind);
    if (add_settings) request.nest(IFLA_INFO_DATA, [&] { add_settings(request); });
  });
  Result<> added = socket_.ask(fmt::format("making the {} link {}", kind, name), request);
  if (!added && added.error().code == EOPNOTSUPP)
    return fail(fmt::format("the kernel lacks the module {}", kind));
  return added;
}

Result<> Links::add_bridge(const std::string& name) {
  return add_link(name, "bridge", kPodGateway, {}, nullptr);
}

Result<> Links::add_tunnel(const std::string& name, Ipv4 local, Ipv4 gateway, Mtu mtu) {
  return add_link(name, "vxlan", gateway, mtu, [&](NetlinkRequest& request) {
    request.put(IFLA_VXLAN_ID, tunnel_id_of(gateway));
    request.put(IFLA_VXLAN_PORT, htons(kTunnelPort.value));
    request.put(IFLA_VXLAN_LEARNING, std::uint8_t{0});
    if (local) request.put(IFLA_VXLAN_LOCAL, on_wire(local));
  });
}

Result<> Links::add_veth(const std::string& name, const Fd& peer_namespace, Ipv4 peer_address, Mtu mtu) {
  return add_link(name, "veth", kPodGateway, mtu, [&](NetlinkRequest& request) {
    request.nest(VETH_INFO_PEER, [&] {
      request.append(ifinfomsg{});
      request.put_text(IFLA_IFNAME, "eth0");
      request.put(IFLA_ADDRESS, mac_of(peer_address));
      request.put(IFLA_MTU, mtu.value);
      request.put(IFLA_NET_NS_FD, peer_namespace.get());
    });
  });
}

Result<> Links::set_up(LinkIndex link, const std::string& alias) {
  NetlinkRequest request(RTM_SETLINK, 0,
                         ifinfomsg{.ifi_index = link.value, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  if (!alias.empty()) request.put_text(IFLA_IFALIAS, alias);
  return socket_.ask("setting a link up", request);
}

Result<> Links::remove(const std::string& name) {
  NetlinkRequest request(RTM_DELLINK, 0, ifinfomsg{});
  request.put_text(IFLA_IFNAME, name);
  const Result<> removed = socket_.ask("removing the link " + name, request);
  return !removed && removed.error().code == ENODEV ? Result<>() : removed;
}

Result<> Links::add_address(LinkIndex link, Ipv4 address) {
  NetlinkRequest request(
      RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL,
      ifaddrmsg{
          .ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = static_cast<std::uint32_t>(link.value)});
  request.put(IFA_LOCAL, on_wire(address));
  const Result<> added = socket_.ask(fmt::format("adding the address {}", address), request);
  return !added && added.error().code == EEXIST ? Result<>() : added;
}

Result<> Links::add_route(const Route& route) {
  return socket_.ask(fmt::format("adding a route to {}", route.to),
                     route_request(RTM_NEWROUTE, kMakeOrReplace, route));
}

Result<> Links::add_neighbour(LinkIndex link, Ipv4 address) {
  NetlinkRequest request(RTM_NEWNEIGH, kMakeOrReplace,
                         ndmsg{.ndm_family = AF_INET, .ndm_ifindex = link.value, .ndm_state = NUD_PERMANENT});
  request.put(NDA_DST, on_wire(address));
  request.put(NDA_LLADDR, mac_of(address));
  return socket_.ask(fmt::format("adding the neighbour {}", address), request);
}

Result<> Links::add_tunnel_peer(LinkIndex tunnel, Ipv4 gateway, Ipv4 address) {
  NetlinkRequest request(RTM_NEWNEIGH, kMakeOrReplace,
                         ndmsg{.ndm_family = AF_BRIDGE,
                               .ndm_ifindex = tunnel.value,
                               .ndm_state = NUD_PERMANENT,
                               .ndm_flags = NTF_SELF});
  request.put(NDA_DST, on_wire(address));
  request.put(NDA_LLADDR, mac_of(gateway));
  request.put(NDA_VNI, tunnel_id_of(gateway));
  PICKET_TRY(socket_.ask(fmt::format("adding a tunnel to {}", address), request));
  return add_neighbour(tunnel, gateway);
}

Result<> Links::remove_other_routes(LinkIndex link, const std::set<Subnet>& kept) {
  std::vector<Route> stale;
  const auto note = [&](const NetlinkMessage& reply) {
    const auto head = reply.header<rtmsg>();
    const NetlinkAttributes attributes = reply.attributes<rtmsg>();
    const Route route{.to = {{ntohl(attributes[RTA_DST].as<std::uint32_t>())}, head.rtm_dst_len},
                      .link = LinkIndex(attributes[RTA_OIF].as<std::int32_t>()),
                      .via = {ntohl(attributes[RTA_GATEWAY].as<std::uint32_t>())},
                      .metric = attributes[RTA_PRIORITY].as<std::uint32_t>()};
    if (head.rtm_table == RT_TABLE_MAIN && head.rtm_protocol == RTPROT_STATIC && route.link == link &&
        !kept.contains(route.to))
      stale.push_back(route);
  };
  PICKET_TRY(socket_.ask("listing routes", {RTM_GETROUTE, NLM_F_DUMP, rtmsg{.rtm_family = AF_INET}}, note));
  for (const Route& route : stale)
    PICKET_TRY(socket_.ask(fmt::format("removing the route to {}", route.to),
                           route_request(RTM_DELROUTE, 0, route)));
  return {};
}

}  // namespace picket::platform
