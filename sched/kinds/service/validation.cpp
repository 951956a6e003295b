#include "sched/kinds/service/validation.h"

#include "base/ip.h"
#include "base/text.h"
#include "sched/validation/field.h"

namespace picket::sched {
namespace {

constexpr std::size_t kServicePortsMax = 100;
constexpr std::size_t kServiceAddressesMax = 32;

Verdict<> normalize_service_port(ServicePort& port, const ServiceSpec& spec, const Field& at) {
  if (!port.name.empty() || spec.ports.size() > 1)
    PICKET_TRY((at / "name").check(check_dns_label(port.name)));
  PICKET_TRY((at / "port").check(check_range(port.port.value, 1, UINT16_MAX)));
  if (port.target.empty() || port.target.text == "0") port.target.text = std::to_string(port.port.value);
  const std::optional<std::int64_t> target = parse_integer<std::int64_t>(port.target.text);
  PICKET_TRY((at / "targetPort")
                 .check(target ? check_range(*target, 1, UINT16_MAX) : check_dns_label(port.target.text)));
  if (!port.node_port) return {};
  if (!has_node_ports(spec)) return (at / "nodePort").invalid("it needs the type NodePort or LoadBalancer");
  return (at / "nodePort")
      .check(check_range(port.node_port.value, kFirstNodePort.value, kLastNodePort.value));
}

Verdict<> normalize_service_ports(ServiceSpec& spec) {
  const Field at{"spec.ports"};
  if (spec.ports.size() > kServicePortsMax || spec.external_ips.size() > kServiceAddressesMax ||
      spec.source_ranges.size() > kServiceAddressesMax) {
    return Field{"spec"}.invalid(
        fmt::format("a Service has at most {} ports, and {} externalIPs and source ranges", kServicePortsMax,
                    kServiceAddressesMax));
  }
  if (spec.ports.empty() && spec.cluster_ip != "None" && spec.type != ServiceType::kExternalName)
    return at.invalid("at least one port is required");
  std::set<std::string> names;
  std::set<std::pair<Port, Protocol>> ports;
  for (std::size_t i = 0; i < spec.ports.size(); ++i) {
    ServicePort& port = spec.ports[i];
    PICKET_TRY(normalize_service_port(port, spec, at[i]));
    if (!names.insert(port.name).second) return (at[i] / "name").invalid("another port has that name");
    if (!ports.emplace(port.port, port.protocol).second)
      return at[i].invalid("another has that port and protocol");
  }
  return {};
}

Verdict<> check_service_address(const std::string& address, const Field& at) {
  return Ipv4::parse(address) ? Verdict<>() : at.invalid(in_quotes(address) + " is not an IPv4 address");
}

Verdict<> check_external_ip(const std::string& text, const Field& at) {
  PICKET_TRY(check_service_address(text, at));
  const Ipv4 address = Ipv4::parse(text).value();
  if (address && address < Ipv4::of(224, 0, 0, 0) && !address.is_loopback() &&
      !Subnet{Ipv4::of(169, 254, 0, 0), 16}.contains(address))
    return {};
  return at.invalid(in_quotes(text) +
                    " may not be unspecified, loopback, link-local, multicast or broadcast");
}

Verdict<> normalize_families(ServiceSpec& spec) {
  const Field at{"spec"};
  if (spec.family_policy == IpFamilyPolicy::kRequireDualStack && !is_headless(spec))
    return (at / "ipFamilyPolicy").invalid("the pod network has only IPv4");
  if (std::ranges::count(spec.families, IpFamily::kV6) > 0)
    return (at / "ipFamilies").invalid("the pod network has only IPv4");
  if (spec.cluster_ips.size() > 1 ||
      (!spec.cluster_ips.empty() && spec.cluster_ips.front() != spec.cluster_ip))
    return (at / "clusterIPs").invalid("it can only hold the clusterIP");
  spec.family_policy = spec.family_policy.value_or(IpFamilyPolicy::kSingleStack);
  spec.families = {IpFamily::kV4};
  return {};
}

Verdict<> check_service_addresses(const ServiceSpec& spec) {
  const Field at{"spec"};
  if (is_headless(spec) && has_node_ports(spec))
    return (at / "clusterIP").invalid(fmt::format("None does not go with the type {}", name_of(spec.type)));
  if (!spec.cluster_ip.empty() && spec.cluster_ip != "None")
    PICKET_TRY(check_service_address(spec.cluster_ip, at / "clusterIP"));
  for (std::size_t i = 0; i < spec.external_ips.size(); ++i)
    PICKET_TRY(check_external_ip(spec.external_ips[i], (at / "externalIPs")[i]));
  for (std::size_t i = 0; i < spec.source_ranges.size(); ++i) {
    const Field range = (at / "loadBalancerSourceRanges")[i];
    if (spec.type != ServiceType::kLoadBalancer) return range.invalid("it needs the type LoadBalancer");
    const std::string_view text = trim(spec.source_ranges[i]);
    const bool is_v6 =
        text.find(':') != text.npos && is_ip_address(std::string(text.substr(0, text.find('/'))));
    if (!is_v6) PICKET_TRY(range.check(Subnet::parse(text).map([](const Subnet&) {})));
  }
  if (spec.type != ServiceType::kExternalName) return {};
  if (!spec.cluster_ip.empty()) return (at / "clusterIP").invalid("the type ExternalName has none");
  std::string_view name = spec.external_name;
  if (name.ends_with('.')) name.remove_suffix(1);
  return (at / "externalName").check(check_dns_name(name));
}

}  // namespace

Verdict<> normalize_service(Service& service) {
  ServiceSpec& spec = service.spec;
  PICKET_TRY(Field{"metadata.name"}.check(check_dns_label(likely_name(service.metadata))));
  PICKET_TRY(check_labels(spec.selector, {"spec.selector"}));
  PICKET_TRY(normalize_service_ports(spec));
  PICKET_TRY(check_service_addresses(spec));
  if (spec.type == ServiceType::kExternalName) return {};
  PICKET_TRY(normalize_families(spec));
  spec.internal_traffic = spec.internal_traffic.value_or(TrafficPolicy::kCluster);
  if (spec.type != ServiceType::kClusterIp || !spec.external_ips.empty())
    spec.external_traffic = spec.external_traffic.value_or(TrafficPolicy::kCluster);
  if (spec.type == ServiceType::kLoadBalancer)
    spec.allocates_node_ports = spec.allocates_node_ports.value_or(true);
  std::optional<Seconds>& timeout = spec.affinity_config.client_ip.timeout;
  if (spec.affinity == SessionAffinity::kNone) {
    timeout.reset();
    return {};
  }
  timeout = timeout.value_or(std::chrono::hours(3));
  return Field{"spec.sessionAffinityConfig.clientIP.timeoutSeconds"}.check(
      check_range(timeout->count(), 1, 86'400));
}

}  // namespace picket::sched
