#include "platform/network/table_text.h"

#include <algorithm>

#include "base/text.h"

namespace picket::platform {
namespace {

// The first four maps hold the frontends of each exposure, and lead to a chain that draws a
// number and looks up that backend. The number is kept in the first packet's priority, since nft 1.0.6 cannot
// read back a map that is keyed by numgen, and the packet's mark belongs to other programs.
constexpr const char* kTable = R"(table ip {table} {{
  map services {{ type ipv4_addr . inet_proto . inet_service : verdict; }}
  map addresses {{ type ipv4_addr . inet_proto . inet_service : verdict; }}
  map host-addresses {{ type ipv4_addr . inet_proto . inet_service : verdict; }}
  map ports {{ type inet_proto . inet_service : verdict; }}
  map services-backends {{ type ipv4_addr . inet_proto . inet_service . classid : ipv4_addr . inet_service; }}
  map addresses-backends {{ type ipv4_addr . inet_proto . inet_service . classid : ipv4_addr . inet_service; }}
  map host-addresses-backends {{
    type ipv4_addr . inet_proto . inet_service . classid : ipv4_addr . inet_service;
  }}
  map ports-backends {{ type inet_proto . inet_service . classid : ipv4_addr . inet_service; }}
  map fences {{ type ipv4_addr : verdict; }}
  set hairpins {{ type ipv4_addr . ipv4_addr; }}
  set remote-hosts {{ type ipv4_addr . inet_proto . inet_service; }}
  set spared {{ type inet_proto . inet_service; }}
  set own {{ type ipv4_addr; flags interval; {own} }}
  set pods {{ type ipv4_addr; flags interval; {pods} }}
  set peers {{ type ipv4_addr; {peers} }}
  set guarded {{ type ifname; {guarded} }}

  chain sources {{
    type filter hook prerouting priority -300;
    iifname != "{links}*" accept
    ip daddr 127.0.0.0/8 drop
    ip saddr 127.0.0.0/8 drop
    iifname "{links}p*" fib saddr . iif oif missing drop
  }}
  chain arriving {{
    type nat hook prerouting priority -100;
    iifname "{links}*" ip daddr . meta l4proto . th dport vmap @services
    ip daddr 127.0.0.0/8 accept
    fib daddr type local socket transparent 0 accept comment "a program of the node's has this port"
    goto published
  }}
  chain from-node {{
    type nat hook output priority -100;
    ip daddr . meta l4proto . th dport vmap @services
    fib daddr type local meta l4proto . th dport @spared accept
    goto published
  }}
  chain published {{
    fib daddr type != local ip daddr @peers accept comment "that node knows which ports its programs have"
    ip daddr . meta l4proto . th dport vmap @addresses
    fib daddr type local meta l4proto . th dport vmap @ports
    fib daddr type local ip daddr . meta l4proto . th dport vmap @host-addresses
  }}
  chain leaving {{
    type nat hook postrouting priority 100;
    oifname != "{links}*" oifname != "lo" ip saddr @own masquerade
    ct status dnat ip daddr . meta l4proto . th dport @remote-hosts masquerade
    oifname "{links}*" ip saddr 127.0.0.0/8 snat to {gateway}
    oifname "{tunnel}" ip saddr != @pods snat to {gateway}
    ip saddr . ip daddr @hairpins snat to {gateway}
  }}

  chain forwarding {{
    type filter hook forward priority 0;
    ct state established,related accept
    iifname "{links}*" goto from-pods
    ct status dnat goto to-pods
    oifname "{links}*" drop
    iifname @guarded drop
  }}
  chain from-pods {{
    ct state invalid drop
    oifname != "{links}*" udp dport {tunnel_port} drop comment "it would pass for this node's tunnel"
    oifname "{links}b*" ip daddr {services} goto no-backend
    goto to-pods
  }}
  chain to-pods {{
    ip daddr vmap @fences
  }}
  chain to-node {{
    type filter hook input priority 0;
    iifname != "{links}*" iifname != "lo" ip daddr @own ct direction original drop
    iifname != "lo" udp dport {tunnel_port} ip saddr != @peers drop
  }}
  chain node-to-services {{
    type filter hook output priority 0;
    oifname "{links}b*" ip daddr {services} ct state new goto no-backend
  }}
  chain no-backend {{
    meta l4proto tcp reject with tcp reset
    reject
  }}
}}
)";

std::string elements_of(const auto& items, auto spell) {
  std::vector<std::string> texts;
  std::ranges::transform(items, std::back_inserter(texts), spell);
  return texts.empty() ? "" : fmt::format("elements = {{ {} }};", join(texts, ", "));
}

}  // namespace

std::string table_text(const std::string& table, const TableLayout& layout) {
  const Topology& topology = layout.topology;
  std::set<Subnet> pods(topology.own.subnets.begin(), topology.own.subnets.end());
  std::set<Ipv4> peers;
  for (const NodeSubnets& peer : topology.peers) {
    pods.insert(peer.subnets.begin(), peer.subnets.end());
    if (peer.address) peers.insert(peer.address);
  }
  // nft has no way to escape a quote, which a link's name may hold.
  const auto quoted = [](std::string link) {
    std::ranges::replace(link, '"', '*');
    return '"' + link + '"';
  };
  return fmt::format(fmt::runtime(kTable), fmt::arg("table", table), fmt::arg("links", kLinkPrefix),
                     fmt::arg("tunnel", layout.tunnel), fmt::arg("tunnel_port", kTunnelPort),
                     fmt::arg("gateway", topology.own.gateway()), fmt::arg("services", topology.services),
                     fmt::arg("own", elements_of(topology.own.subnets, &Subnet::text)),
                     fmt::arg("pods", elements_of(pods, &Subnet::text)),
                     fmt::arg("peers", elements_of(peers, &Ipv4::text)),
                     fmt::arg("guarded", elements_of(layout.guarded_links, quoted)));
}

}  // namespace picket::platform
