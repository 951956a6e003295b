#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/service/validation.h"
#include "sched/state/placement_rules.h"

namespace picket::sched {
namespace {

class ServiceKind final : public PlainKind {
 public:
  constexpr ServiceKind()
      : PlainKind({.kind = kKindOf<Service>,
                   .name = "Service",
                   .api_version = "v1",
                   .plural = "services",
                   .short_names = "svc",
                   .tenants = TenantAccess::kWrite,
                   .since = StoreFormat(2)}) {}

  // The fields that `kubectl create service` and `kubectl expose` set.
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
        {"ServiceSpec", 10, "externalName"},
        {"ServicePort", 1, "name"},
        {"ServicePort", 2, "protocol"},
        {"ServicePort", 3, "port", kInteger},
        {"ServicePort", 4, "targetPort", kIntOrString},
        {"ServicePort", 5, "nodePort", kInteger},
        {"ServicePort", 6, "appProtocol", kText, kOptional},
    });
    return kRows;
  }

  Verdict<> normalize(Object& object) const override {
    return normalize_service(object_cast<Service>(object));
  }

  Verdict<> update(Object& kept, Object& given) const override {
    return take_spec(object_cast<Service>(kept), object_cast<Service>(given));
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
            {"EXTERNAL-IP",
             spec.type == ServiceType::kExternalName ? spec.external_name : join(spec.external_ips, ",")},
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
