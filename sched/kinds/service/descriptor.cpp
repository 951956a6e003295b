#include "sched/explain/view.h"
#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/endpoints/endpoints.h"
#include "sched/kinds/service/controller.h"
#include "sched/kinds/service/validation.h"
#include "sched/state/placement_rules.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

const ServiceAllocations& allocations_in(const Cluster& cluster) {
  return dynamic_cast<const ServiceController&>(cluster.controllers.of(kKindOf<Service>)).allocations();
}

bool has_ready_pod_on(const Records& records, const Metadata& service, const Node& node) {
  const auto* endpoints =
      object_cast<Endpoints>(records.find({kKindOf<Endpoints>, service.name_space, service.name}));
  return endpoints != nullptr && std::ranges::any_of(endpoints->subsets, [&](const EndpointSubset& subset) {
           return std::ranges::count(subset.ready, NodeName(node.metadata.name.text),
                                     &EndpointAddress::node) > 0;
         });
}

// As in k3s: each node that is ready, and on which no program has one of the ports.
void show_ingress(const Cluster& cluster, Service& service) {
  std::string why = "no ready node has a pod network";
  if (const auto rival = allocations_in(cluster).rival_of(service))
    why = fmt::format("an older LoadBalancer has port {}", text_of(rival->port));
  if (!wants_ports_on_nodes(service.spec))
    why = "picket serves only a LoadBalancer with no loadBalancerClass";
  for (const Serial serial :
       service.status.on_nodes ? cluster.records().list(Kind::kNode, {}) : std::vector<Serial>()) {
    const auto& node = object_cast<Node>(cluster.records().at(serial));
    if (is_silent(node) || !network_fault_of(node).empty()) continue;
    if (service.spec.external_traffic == TrafficPolicy::kLocal &&
        !has_ready_pod_on(cluster.records(), service.metadata, node)) {
      why = "its externalTrafficPolicy is Local, and no node has a ready pod";
      continue;
    }
    const std::vector<HostPort> used = host_ports(node.status.ports_in_use);
    const auto taken = std::ranges::find_if(service.spec.ports, [&](const ServicePort& each) {
      return std::ranges::binary_search(used, HostPort{each.port, each.protocol});
    });
    if (taken == service.spec.ports.end()) {
      service.status.load_balancer.ingress.push_back({address_of(node), "VIP"});
    } else {
      why = fmt::format("a program on node {} has port {}", node.metadata.name,
                        text_of(HostPort{taken->port, taken->protocol}));
    }
  }
  if (service.status.load_balancer.ingress.empty())
    service.status.conditions = {{"LoadBalancerReady", "False", "NoNode", why, service.metadata.created_at}};
}

std::string external_addresses_of(const Service& service) {
  if (service.spec.type == ServiceType::kExternalName) return service.spec.external_name;
  std::vector<std::string> addresses;
  addresses.reserve(service.status.load_balancer.ingress.size());
  for (const LoadBalancerIngress& each : service.status.load_balancer.ingress)
    addresses.push_back(each.ip.text);
  addresses.insert(addresses.end(), service.spec.external_ips.begin(), service.spec.external_ips.end());
  return addresses.empty() && service.spec.type == ServiceType::kLoadBalancer ? "<pending>"
                                                                              : join(addresses, ",");
}

class ServiceKind final : public PlainKind {
 public:
  constexpr ServiceKind()
      : PlainKind({.kind = kKindOf<Service>,
                   .name = "Service",
                   .api_version = "v1",
                   .plural = "services",
                   .short_names = "svc",
                   .tenants = TenantAccess::kWrite,
                   .derived_status = true,
                   .since = StoreFormat(2)}) {}

  ProtoFields proto_fields() const override {
    using enum ProtoValue;
    using enum ProtoForm;
    static constexpr auto kRows = std::to_array<ProtoField>({
        {"Service", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
        {"Service", 2, "spec", kMessage, kOmitEmpty, "ServiceSpec"},
        {"Service", 3, "status", kIgnored},
        {"ServiceSpec", 1, "ports", kMessage, kList, "ServicePort"},
        {"ServiceSpec", 2, "selector", kText, kMap},
        {"ServiceSpec", 3, "clusterIP"},
        {"ServiceSpec", 4, "type"},
        {"ServiceSpec", 5, "externalIPs", kText, kList},
        {"ServiceSpec", 7, "sessionAffinity"},
        {"ServiceSpec", 8, "loadBalancerIP"},
        {"ServiceSpec", 9, "loadBalancerSourceRanges", kText, kList},
        {"ServiceSpec", 10, "externalName"},
        {"ServiceSpec", 11, "externalTrafficPolicy"},
        {"ServiceSpec", 12, "healthCheckNodePort", kInteger},
        {"ServiceSpec", 13, "publishNotReadyAddresses", kFlag},
        {"ServiceSpec", 14, "sessionAffinityConfig", kMessage, kOptional, "SessionAffinityConfig"},
        {"ServiceSpec", 17, "ipFamilyPolicy", kText, kOptional},
        {"ServiceSpec", 18, "clusterIPs", kText, kList},
        {"ServiceSpec", 19, "ipFamilies", kText, kList},
        {"ServiceSpec", 20, "allocateLoadBalancerNodePorts", kFlag, kOptional},
        {"ServiceSpec", 21, "loadBalancerClass", kText, kOptional},
        {"ServiceSpec", 22, "internalTrafficPolicy", kText, kOptional},
        {"ServiceSpec", 23, "trafficDistribution", kText, kOptional},
        {"SessionAffinityConfig", 1, "clientIP", kMessage, kOptional, "ClientIPConfig"},
        {"ClientIPConfig", 1, "timeoutSeconds", kInteger, kOptional},
        {"ServicePort", 1, "name"},
        {"ServicePort", 2, "protocol"},
        {"ServicePort", 3, "port", kInteger},
        {"ServicePort", 4, "targetPort", kIntOrString},
        {"ServicePort", 5, "nodePort", kInteger},
        {"ServicePort", 6, "appProtocol", kText, kOptional},
    });
    return kRows;
  }

  Verdict<> prepare(const Cluster& /*cluster*/, Object& given, const Object* stored) const override {
    if (stored != nullptr)
      inherit_allocations(object_cast<Service>(*stored).spec, object_cast<Service>(given).spec);
    return {};
  }

  Verdict<> normalize(Object& object) const override {
    return normalize_service(object_cast<Service>(object));
  }

  Verdict<> admit(const Cluster& cluster, Object& given, const Object* stored) const override {
    ServiceSpec& spec = object_cast<Service>(given).spec;
    const std::string held = stored != nullptr ? object_cast<Service>(*stored).spec.cluster_ip : "";
    if (!held.empty() && !spec.cluster_ip.empty() && spec.cluster_ip != held)
      return refuse_change(*stored, "spec.clusterIP");
    const Verdict<> allocated = allocations_in(cluster).allocate(
        cluster, spec, stored != nullptr ? stored->metadata().created_in : Serial());
    if (!allocated) return invalid(given, allocated.error().field, allocated.error().message);
    return {};
  }

  std::map<Exposure, Field> exposures(const Object& object) const override {
    const ServiceSpec& spec = object_cast<Service>(object).spec;
    std::map<Exposure, Field> asked;
    if (spec.type == ServiceType::kNodePort) asked.emplace(Exposure::kNodePort, Field{"spec.type"});
    if (spec.type == ServiceType::kLoadBalancer) asked.emplace(Exposure::kLoadBalancer, Field{"spec.type"});
    if (!spec.external_ips.empty()) asked.emplace(Exposure::kExternalIps, Field{"spec.externalIPs"});
    return asked;
  }

  void derive_status(View& view, Object& object) const override {
    auto& service = object_cast<Service>(object);
    if (service.spec.type == ServiceType::kLoadBalancer) show_ingress(view.cluster(), service);
  }

  std::unique_ptr<Controller> make_controller() const override {
    return std::make_unique<ServiceController>();
  }

  Verdict<> update(Object& kept, Object& given) const override {
    return take_spec(object_cast<Service>(kept), object_cast<Service>(given));
  }

  void add_selectable(const Object& object, Labels& fields) const override {
    const ServiceSpec& spec = object_cast<Service>(object).spec;
    fields["spec.clusterIP"] = spec.cluster_ip;
    fields["spec.type"] = name_of(spec.type);
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const ServiceSpec& spec = object_cast<Service>(object).spec;
    std::vector<std::string> ports;
    ports.reserve(spec.ports.size());
    for (const ServicePort& each : spec.ports) {
      ports.push_back(fmt::format("{}{}/{}", each.port,
                                  each.node_port ? fmt::format(":{}", each.node_port) : "",
                                  name_of(each.protocol)));
    }
    return {{"TYPE", cell_text(spec.type)},
            {"CLUSTER-IP", spec.cluster_ip},
            {"EXTERNAL-IP", external_addresses_of(object_cast<Service>(object))},
            {"PORT(S)", join(ports, ",")},
            {"SELECTOR", text_of(requirements_in({spec.selector})), Cell::Shown::kWide}};
  }
};

}  // namespace

const Descriptor& Registration<kKindOf<Service>>::descriptor() {
  static constexpr ServiceKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
