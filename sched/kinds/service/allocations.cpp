#include "sched/kinds/service/allocations.h"

#include <algorithm>

#include "sched/kinds/service/validation.h"
#include "sched/state/cluster.h"

namespace picket::sched {
namespace {

// As in Kubernetes, the lowest are left for manifests that name an address or a port.
constexpr std::uint64_t kLowestLeftFree = 16;

// Tries each of `count` places once, from one that the revision decides, so that none is used again soon.
std::optional<std::uint64_t> first_free(std::uint64_t count, Revision turn, const auto& is_free) {
  for (std::uint64_t tried = 0; tried < count; ++tried) {
    if (const std::uint64_t place = (turn.value + tried) % count; is_free(place)) return place;
  }
  return std::nullopt;
}

// Each with a node on which a program listens there.
std::map<Port, NodeName> ports_used_on_nodes(const Cluster& cluster) {
  std::map<Port, NodeName> used;
  for (const auto& [name, node] : cluster.accounts().nodes()) {
    for (const HostPort& port : node.ports_in_use) {
      NodeName& first = used.try_emplace(port.number, name).first->second;
      first = std::min(first, name);
    }
  }
  return used;
}

}  // namespace

std::set<Serial> ServiceAllocations::follow(const Service* before, const Service* after) {
  std::set<Serial> rivals;
  if (before != nullptr && after != nullptr && before->spec == after->spec) return rivals;
  for (const Service* service : {before, after}) {
    if (service == nullptr) continue;
    const Serial serial = service->metadata.created_in;
    const auto note = [&](auto& holders, auto key) {
      service == after ? void(holders[key] = serial) : void(holders.erase(key));
    };
    if (const std::optional<Ipv4> address = Ipv4::parse(service->spec.cluster_ip))
      note(cluster_ips_, *address);
    for (const ServicePort& port : service->spec.ports) {
      if (port.node_port) note(node_ports_, port.node_port);
      for (const std::string& address : service->spec.external_ips)
        note(external_ports_, std::pair(Ipv4::parse(address).value(), HostPort{port.port, port.protocol}));
      if (!wants_ports_on_nodes(service->spec)) continue;
      std::set<Serial>& wanting = balancer_ports_[{port.port, port.protocol}];
      tally(wanting, serial, service == after ? 1 : -1);
      rivals.insert(wanting.begin(), wanting.end());
      if (wanting.empty()) balancer_ports_.erase({port.port, port.protocol});
    }
  }
  return rivals;
}

std::optional<ServiceAllocations::Rival> ServiceAllocations::rival_of(const Service& service) const {
  for (const ServicePort& each : service.spec.ports) {
    const auto wanting = balancer_ports_.find({each.port, each.protocol});
    if (wanting != balancer_ports_.end() && *wanting->second.begin() < service.metadata.created_in)
      return Rival{wanting->first, *wanting->second.begin()};
  }
  return std::nullopt;
}

Verdict<> ServiceAllocations::allocate(const Cluster& cluster, ServiceSpec& spec, Serial own) const {
  if (spec.type == ServiceType::kExternalName) return {};
  const MeshSubnets subnets = cluster.addresses().subnets();
  for (std::size_t i = 0; i < spec.external_ips.size(); ++i) {
    const Ipv4 address = Ipv4::parse(spec.external_ips[i]).value();
    if (subnets.pods.contains(address) || subnets.services.contains(address))
      return Field{"spec.externalIPs"}[i].invalid("it is in the mesh's own subnets");
    for (const ServicePort& port : spec.ports) {
      const auto holder = external_ports_.find({address, {port.port, port.protocol}});
      if (holder != external_ports_.end() && holder->second != own)
        return Field{"spec.externalIPs"}[i].invalid(
            fmt::format("another Service has port {} there", port.port));
    }
  }
  for (std::size_t i = 0; wants_ports_on_nodes(spec) && i < spec.ports.size(); ++i) {
    const auto holder = node_ports_.find(spec.ports[i].port);
    if (holder != node_ports_.end() && holder->second != own)
      return (Field{"spec.ports"}[i] / "port").invalid("it is another Service's node port");
  }
  if (!is_headless(spec)) PICKET_TRY(allocate_address(cluster, spec, own));
  spec.cluster_ips = {spec.cluster_ip};
  return has_node_ports(spec) ? allocate_node_ports(cluster, spec, own) : Verdict<>();
}

Verdict<> ServiceAllocations::allocate_address(const Cluster& cluster, ServiceSpec& spec, Serial own) const {
  const Field at{"spec.clusterIP"};
  const Subnet subnet = cluster.addresses().subnets().services;
  if (const std::optional<Ipv4> named = Ipv4::parse(spec.cluster_ip)) {
    if (const auto holder = cluster_ips_.find(*named); holder != cluster_ips_.end())
      return holder->second == own ? Verdict<>() : at.invalid("another Service has that address");
    if (subnet.contains(*named) && *named != subnet.first) return {};
    return at.invalid(fmt::format("{} is not in the Services' subnet, {}", *named, subnet));
  }
  const auto address_at = [&](std::uint64_t place) { return subnet.at(kLowestLeftFree + place); };
  const auto place = first_free(subnet.size() - kLowestLeftFree - 1, cluster.records().revision(),
                                [&](std::uint64_t each) { return !cluster_ips_.contains(address_at(each)); });
  if (!place) return at.invalid(fmt::format("every address in {} is taken; widen --service-subnet", subnet));
  spec.cluster_ip = address_at(*place).text();
  return {};
}

Verdict<> ServiceAllocations::allocate_node_ports(const Cluster& cluster, ServiceSpec& spec,
                                                  Serial own) const {
  const std::map<Port, NodeName> used = ports_used_on_nodes(cluster);
  const auto is_balancers = [&](HostPort port) {
    const auto wanting = balancer_ports_.find(port);
    return wanting != balancer_ports_.end() && !wanting->second.contains(own);
  };
  std::set<HostPort> taken;
  for (std::size_t i = 0; i < spec.ports.size(); ++i) {
    const Port port = spec.ports[i].node_port;
    const Field at = Field{"spec.ports"}[i] / "nodePort";
    if (!port) continue;
    const auto holder = node_ports_.find(port);
    if (!taken.insert({port, spec.ports[i].protocol}).second ||
        is_balancers({port, spec.ports[i].protocol}) ||
        (holder != node_ports_.end() && holder->second != own))
      return at.invalid(fmt::format("port {} is already allocated", port));
    if (holder == node_ports_.end() && used.contains(port))
      return at.invalid(fmt::format("port {} is in use by a program on node {}", port, used.at(port)));
  }
  if (!spec.allocates_node_ports.value_or(true)) return {};
  constexpr std::int32_t kFirst = kFirstNodePort.value + 86;  // Kubernetes leaves as many for manifests.
  const auto port_at = [](std::uint64_t place) { return Port(kFirst + static_cast<std::int32_t>(place)); };
  for (ServicePort& each : spec.ports) {
    if (each.node_port) continue;
    const auto place =
        first_free(kLastNodePort.value - kFirst + 1, cluster.records().revision(), [&](std::uint64_t at) {
          const Port port = port_at(at);
          return !node_ports_.contains(port) && !used.contains(port) &&
                 !is_balancers({port, each.protocol}) &&
                 std::ranges::count(spec.ports, port, &ServicePort::node_port) == 0;
        });
    if (!place) return Field{"spec.ports"}.invalid("every node port is taken");
    each.node_port = port_at(*place);
  }
  return {};
}

void inherit_allocations(const ServiceSpec& stored, ServiceSpec& given) {
  if (given.cluster_ips == stored.cluster_ips) given.cluster_ips.clear();
  if (given.type != ServiceType::kExternalName) {
    if (given.cluster_ip.empty()) given.cluster_ip = stored.cluster_ip;
  } else if (given.cluster_ip == stored.cluster_ip) {
    given.cluster_ip.clear();
    given.families.clear();
    given.family_policy.reset();
  }
  if (given.type != ServiceType::kLoadBalancer) given.allocates_node_ports.reset();
  if (!has_node_ports(given) && given.external_ips.empty()) given.external_traffic.reset();
  for (ServicePort& port : given.ports) {
    const auto old = std::ranges::find(stored.ports, port.name, &ServicePort::name);
    if (old == stored.ports.end()) continue;
    if (!has_node_ports(given) && port.node_port == old->node_port) port.node_port = {};
    const auto has_it = [&](const ServicePort& other) {
      return other.node_port == old->node_port && other.protocol == port.protocol;
    };
    if (has_node_ports(given) && !port.node_port && std::ranges::none_of(given.ports, has_it))
      port.node_port = old->node_port;
  }
}

}  // namespace picket::sched
