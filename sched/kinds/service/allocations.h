#pragma once

#include "sched/kinds/service/service.h"
#include "sched/state/placement_rules.h"

namespace picket::sched {

// The cluster IPs and the ports on nodes that Services hold.
class ServiceAllocations {
 public:
  // Either may be null. Returns the LoadBalancers that want a port which this one has taken or left.
  std::set<Serial> follow(const Service* before, const Service* after);

  // Gives the Service what it lacks, and checks what it names. `own` is zero for a new one.
  Verdict<> allocate(const Cluster& cluster, ServiceSpec& spec, Serial own) const;

  struct Rival {
    HostPort port;
    Serial service;
  };
  // An older LoadBalancer with one of this one's ports.
  [[nodiscard]] std::optional<Rival> rival_of(const Service& service) const;

 private:
  Verdict<> allocate_address(const Cluster& cluster, ServiceSpec& spec, Serial own) const;
  Verdict<> allocate_node_ports(const Cluster& cluster, ServiceSpec& spec, Serial own) const;

  std::map<Ipv4, Serial> cluster_ips_;
  std::map<Port, Serial> node_ports_;
  std::map<std::pair<Ipv4, HostPort>, Serial> external_ports_;
  std::map<HostPort, std::set<Serial>> balancer_ports_;
};

// One with a loadBalancerClass is another controller's, as in k3s.
inline bool wants_ports_on_nodes(const ServiceSpec& spec) {
  return spec.type == ServiceType::kLoadBalancer && spec.load_balancer_class.empty();
}

// An update may leave out what was allocated, and a change of type drops what the new type cannot have.
void inherit_allocations(const ServiceSpec& stored, ServiceSpec& given);

}  // namespace picket::sched
