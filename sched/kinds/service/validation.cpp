#include "sched/kinds/service/validation.h"

#include "base/ip.h"
#include "base/text.h"
#include "sched/validation/field.h"

namespace picket::sched {
namespace {

Verdict<> normalize_service_port(ServicePort& port, const ServiceSpec& spec, const Field& at) {
  if (!port.name.empty() || spec.ports.size() > 1)
    PICKET_TRY((at / "name").check(check_dns_label(port.name)));
  PICKET_TRY((at / "port").check(check_range(port.port.value, 1, UINT16_MAX)));
  if (port.target.empty() || port.target.text == "0") port.target.text = std::to_string(port.port.value);
  const std::optional<std::int64_t> target = parse_integer<std::int64_t>(port.target.text);
  PICKET_TRY((at / "targetPort")
                 .check(target ? check_range(*target, 1, UINT16_MAX) : check_dns_label(port.target.text)));
  if (!port.node_port) return {};
  if (spec.type == ServiceType::kClusterIp)
    return (at / "nodePort").invalid("it needs the type NodePort or LoadBalancer");
  return (at / "nodePort").check(check_range(port.node_port.value, 1, UINT16_MAX));
}

Verdict<> normalize_service_ports(ServiceSpec& spec) {
  const Field at{"spec.ports"};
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
  return is_ip_address(address) ? Verdict<>() : at.invalid(in_quotes(address) + " is not an IP address");
}

Verdict<> check_service_addresses(const ServiceSpec& spec) {
  const Field at{"spec"};
  const bool is_exposed = spec.type == ServiceType::kNodePort || spec.type == ServiceType::kLoadBalancer;
  if (spec.cluster_ip == "None" && is_exposed)
    return (at / "clusterIP").invalid(fmt::format("None does not go with the type {}", name_of(spec.type)));
  if (!spec.cluster_ip.empty() && spec.cluster_ip != "None")
    PICKET_TRY(check_service_address(spec.cluster_ip, at / "clusterIP"));
  for (std::size_t i = 0; i < spec.external_ips.size(); ++i)
    PICKET_TRY(check_service_address(spec.external_ips[i], (at / "externalIPs")[i]));
  if (spec.type != ServiceType::kExternalName) return {};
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
