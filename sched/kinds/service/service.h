#pragma once

#include "sched/model/descriptor.h"

namespace picket::sched {

enum class ServiceType : std::uint8_t { kClusterIp, kNodePort, kLoadBalancer, kExternalName };
constexpr auto names(ServiceType) {
  return spellings("ClusterIP", "NodePort", "LoadBalancer", "ExternalName");
}

enum class SessionAffinity : std::uint8_t { kNone, kClientIp };
constexpr auto names(SessionAffinity) { return spellings("None", "ClientIP"); }

enum class TrafficPolicy : std::uint8_t { kCluster, kLocal };
constexpr auto names(TrafficPolicy) { return spellings("Cluster", "Local"); }

enum class IpFamily : std::uint8_t { kV4, kV6 };
constexpr auto names(IpFamily) { return spellings("IPv4", "IPv6"); }

enum class IpFamilyPolicy : std::uint8_t { kSingleStack, kPreferDualStack, kRequireDualStack };
constexpr auto names(IpFamilyPolicy) {
  return spellings("SingleStack", "PreferDualStack", "RequireDualStack");
}

struct ServicePort {
  std::string name;
  Protocol protocol = Protocol::kTcp;
  Port port;
  PortOrName target;
  Port node_port;
  std::string app_protocol;
  Unread unread;

  bool operator==(const ServicePort&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "protocol", self.protocol);
    visit(3, "port", self.port);
    visit(4, "targetPort", self.target);
    visit(5, "nodePort", self.node_port);
    visit(6, "appProtocol", self.app_protocol);
  }
};

struct ClientIpAffinity {
  std::optional<Seconds> timeout;
  Unread unread;

  bool operator==(const ClientIpAffinity&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "timeoutSeconds", self.timeout); }
};

struct SessionAffinityConfig {
  ClientIpAffinity client_ip;
  Unread unread;

  bool operator==(const SessionAffinityConfig&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "clientIP", self.client_ip); }
};

struct ServiceSpec {
  std::vector<ServicePort> ports;
  Labels selector;
  std::string cluster_ip;  // "None" for a headless Service.
  ServiceType type = ServiceType::kClusterIp;
  std::vector<std::string> external_ips;
  SessionAffinity affinity = SessionAffinity::kNone;
  std::string load_balancer_ip;
  std::vector<std::string> source_ranges;
  std::string external_name;
  std::optional<TrafficPolicy> external_traffic;
  Port health_check_port;
  std::optional<bool> publishes_unready;
  SessionAffinityConfig affinity_config;
  std::optional<IpFamilyPolicy> family_policy;
  std::vector<std::string> cluster_ips;
  std::vector<IpFamily> families;
  std::optional<bool> allocates_node_ports;
  std::string load_balancer_class;
  std::optional<TrafficPolicy> internal_traffic;
  std::string traffic_distribution;
  Unread unread;

  bool operator==(const ServiceSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "ports", self.ports);
    visit(2, "selector", self.selector);
    visit(3, "clusterIP", self.cluster_ip);
    visit(4, "type", self.type);
    visit(5, "externalIPs", self.external_ips);
    visit(7, "sessionAffinity", self.affinity);
    visit(8, "loadBalancerIP", self.load_balancer_ip);
    visit(9, "loadBalancerSourceRanges", self.source_ranges);
    visit(10, "externalName", self.external_name);
    visit(11, "externalTrafficPolicy", self.external_traffic);
    visit(12, "healthCheckNodePort", self.health_check_port);
    visit(13, "publishNotReadyAddresses", self.publishes_unready);
    visit(14, "sessionAffinityConfig", self.affinity_config);
    visit(17, "ipFamilyPolicy", self.family_policy);
    visit(18, "clusterIPs", self.cluster_ips);
    visit(19, "ipFamilies", self.families);
    visit(20, "allocateLoadBalancerNodePorts", self.allocates_node_ports);
    visit(21, "loadBalancerClass", self.load_balancer_class);
    visit(22, "internalTrafficPolicy", self.internal_traffic);
    visit(23, "trafficDistribution", self.traffic_distribution);
  }
};

struct LoadBalancerIngress {
  IpAddress ip;
  std::string mode;
  Unread unread;

  bool operator==(const LoadBalancerIngress&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "ip", self.ip);
    visit(2, "ipMode", self.mode);
    visit.skipped({"hostname", "ports"});
  }
};

struct LoadBalancerStatus {
  std::vector<LoadBalancerIngress> ingress;
  Unread unread;

  bool operator==(const LoadBalancerStatus&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "ingress", self.ingress); }
};

struct ServiceStatus {
  LoadBalancerStatus load_balancer;  // These two are filled in when the Service is read.
  std::vector<Condition> conditions;
  bool on_nodes = false;  // It is a LoadBalancer, and no older one has any of its ports.
  Unread unread;

  bool operator==(const ServiceStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "loadBalancer", self.load_balancer);
    visit(2, "conditions", self.conditions);
    visit.internal(3, self.on_nodes);
  }
};

using Service = Resource<ServiceSpec, ServiceStatus>;

inline bool is_headless(const ServiceSpec& spec) { return spec.cluster_ip == "None"; }
inline bool has_node_ports(const ServiceSpec& spec) {
  return spec.type == ServiceType::kNodePort || spec.type == ServiceType::kLoadBalancer;
}

template <>
inline constexpr Kind kKindOf<Service> = Kind{23};

template <>
struct Registration<kKindOf<Service>> {
  using Type = Service;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
