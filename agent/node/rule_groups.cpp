#include "agent/node/rule_groups.h"

#include <algorithm>

#include "base/text.h"
#include "sched/model/pod/network.h"

namespace picket::agent {
namespace {

using platform::Backend;
using platform::Frontend;
using sched::EndpointAddress;

platform::PortNumber number_of(sched::Port port) {
  return platform::PortNumber(static_cast<std::uint16_t>(port.value));
}

Ipv4 ipv4_of(const std::string& text) { return Ipv4::parse(text).value_or(Ipv4()); }

// Calls `visit` with the pods that are ready, or if there are none, with those on silent nodes.
void for_each_serving(const sched::ServiceRoutes& service, const auto& visit) {
  const bool any_ready =
      std::ranges::any_of(service.subsets, [](const auto& each) { return !each.ready.empty(); });
  for (const sched::EndpointSubset& subset : service.subsets) {
    for (const EndpointAddress& address : any_ready ? subset.ready : subset.unready) visit(subset, address);
  }
}

platform::Balancer balancer_of(const sched::ServiceRoutes& service, const sched::ServicePort& port,
                               const sched::NodeName& node, std::optional<sched::TrafficPolicy> policy) {
  std::set<Backend> backends;
  for_each_serving(service, [&](const sched::EndpointSubset& subset, const EndpointAddress& address) {
    const auto target = std::ranges::find(subset.ports, port.name, &sched::EndpointPort::name);
    const bool is_local = address.node == node;
    if (target == subset.ports.end() || (!is_local && policy == sched::TrafficPolicy::kLocal)) return;
    using enum Backend::Place;
    const Backend::Place on_host = is_local ? kLocalHost : kRemoteHost;
    const Backend::Place in_pod = is_local ? kLocalPod : kRemotePod;
    backends.insert(
        {ipv4_of(address.ip.text), number_of(target->port), address.on_node_network ? on_host : in_pod});
  });
  return {{backends.begin(), backends.end()},
          service.spec->affinity_config.client_ip.timeout.value_or(sched::Seconds(0))};
}

// A range of IPv6 lets no client in.
std::vector<Subnet> sources_of(const sched::ServiceSpec& spec) {
  std::vector<Subnet> sources(spec.source_ranges.size());
  std::ranges::transform(spec.source_ranges, sources.begin(),
                         [](const std::string& range) { return Subnet::parse(range).value_or(Subnet()); });
  if (std::ranges::count(sources, 0, &Subnet::prefix) > 0) sources.clear();
  return sources;
}

}  // namespace

platform::HostPort host_port_of(const sched::HostPort& port) {
  using enum platform::Transport;
  return {number_of(port.number), port.protocol == sched::Protocol::kTcp   ? kTcp
                                  : port.protocol == sched::Protocol::kUdp ? kUdp
                                                                           : kSctp};
}

std::string service_key(const sched::ServiceRoutes& service) {
  return fmt::format("{}.{}", service.name, service.name_space);
}

platform::RuleGroup rules_of(const sched::ServiceRoutes& service, const sched::NodeName& node) {
  using enum Frontend::Exposure;
  platform::RuleGroup group;
  if (!service.spec || !ipv4_of(service.spec->cluster_ip)) return group;
  const sched::ServiceSpec& spec = *service.spec;
  for (const sched::ServicePort& port : spec.ports) {
    const platform::HostPort own = host_port_of({port.port, port.protocol});
    group.frontends[{kMesh, ipv4_of(spec.cluster_ip), own}] =
        balancer_of(service, port, node, spec.internal_traffic);
    platform::Balancer outside = balancer_of(service, port, node, spec.external_traffic);
    for (const std::string& address : spec.external_ips)
      group.frontends[{kAddress, ipv4_of(address), own}] = outside;
    // Both ports are on the node's addresses, so the ranges would mean nothing unless they held for both.
    outside.sources = sources_of(spec);
    if (port.node_port) group.frontends[{kNode, {}, host_port_of({port.node_port, port.protocol})}] = outside;
    if (service.on_nodes) group.frontends[{kNode, {}, own}] = outside;
  }
  return group;
}

platform::ServiceNames names_of(const sched::ServiceRoutes& service) {
  platform::ServiceNames names{.service = service_key(service)};
  if (!service.spec) return names;
  const sched::ServiceSpec& spec = *service.spec;
  if (spec.type == sched::ServiceType::kExternalName) {
    names.alias = spec.external_name.substr(0, spec.external_name.find_last_not_of('.') + 1);
    return names;
  }
  const bool headless = sched::is_headless(spec);
  const auto add_port = [&](const auto& port) {
    if (!port.name.empty())
      names.ports[fmt::format("_{}._{}", port.name, lower(name_of(port.protocol)))] = number_of(port.port);
  };
  if (const Ipv4 address = ipv4_of(spec.cluster_ip)) names.addresses.push_back({"", address});
  std::ranges::for_each(spec.ports, add_port);
  for_each_serving(service, [&](const sched::EndpointSubset& subset, const EndpointAddress& each) {
    std::string host = each.hostname.empty() && headless ? each.ip.text : each.hostname;
    std::ranges::replace(host, '.', '-');
    if (!host.empty()) names.addresses.push_back({std::move(host), ipv4_of(each.ip.text)});
    if (headless) std::ranges::for_each(subset.ports, add_port);
  });
  return names;
}

platform::RuleGroup rules_of(const sched::Assignment& pod) {
  platform::RuleGroup group;
  for (const sched::ContainerPort& port : sched::ports_of(pod.spec)) {
    if (!port.host_port) continue;
    const Ipv4 address = ipv4_of(port.host_address);
    const Frontend frontend{address ? Frontend::Exposure::kNodeAddress : Frontend::Exposure::kNode, address,
                            host_port_of({port.host_port, port.protocol})};
    group.frontends[frontend] = {{{pod.address.value(), number_of(port.port)}}};
  }
  return group;
}

}  // namespace picket::agent
