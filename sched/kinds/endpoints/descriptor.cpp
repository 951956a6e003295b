#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/endpoints/endpoints.h"

namespace picket::sched {
namespace {

// As kubectl shortens a list.
std::string first_few(std::vector<std::string> items) {
  constexpr std::size_t kShown = 3;
  const std::size_t more = items.size() - std::min(items.size(), kShown);
  items.resize(items.size() - more);
  return join(items, ",") + (more > 0 ? fmt::format(" + {} more...", more) : "");
}

class EndpointListKind : public PlainKind {
 public:
  using PlainKind::PlainKind;

  // An address of the caller's choice would lead traffic anywhere on the nodes' networks.
  Verdict<> prepare(const Cluster& /*cluster*/, Object& given, const Object* /*stored*/) const override {
    return forbid(given,
                  "picket writes these from a Service's selector; for a host outside the mesh, use a "
                  "Service of the type ExternalName");
  }
  Verdict<> normalize(Object& /*object*/) const override { return {}; }
  Verdict<> update(Object& kept, Object& /*given*/) const override {
    return refuse_change(kept, "endpoints");
  }
};

class EndpointsKind final : public EndpointListKind {
 public:
  constexpr EndpointsKind()
      : EndpointListKind({.kind = kKindOf<Endpoints>,
                          .name = "Endpoints",
                          .api_version = "v1",
                          .plural = "endpoints",
                          .short_names = "ep",
                          .tenants = TenantAccess::kWrite,
                          .made_by_picket_only = true,
                          .since = StoreFormat(2)}) {}

  Cells columns(const Object& object, WallTime /*now*/) const override {
    std::vector<std::string> all;
    for (const EndpointSubset& subset : object_cast<Endpoints>(object).subsets) {
      for (const EndpointAddress& address : subset.ready) {
        if (subset.ports.empty()) all.push_back(address.ip.text);
        for (const EndpointPort& port : subset.ports)
          all.push_back(fmt::format("{}:{}", address.ip, port.port));
      }
    }
    return {{"ENDPOINTS", first_few(std::move(all))}};
  }
};

class EndpointSliceKind final : public EndpointListKind {
 public:
  constexpr EndpointSliceKind()
      : EndpointListKind({.kind = kKindOf<EndpointSlice>,
                          .name = "EndpointSlice",
                          .api_version = "discovery.k8s.io/v1",
                          .plural = "endpointslices",
                          .tenants = TenantAccess::kWrite,
                          .made_by_picket_only = true,
                          .since = StoreFormat(2)}) {}

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& slice = object_cast<EndpointSlice>(object);
    std::vector<std::string> ports(slice.ports.size());
    std::ranges::transform(slice.ports, ports.begin(),
                           [](const EndpointPort& each) { return std::to_string(each.port.value); });
    std::vector<std::string> addresses;
    for (const SliceEndpoint& each : slice.endpoints) {
      for (const IpAddress& address : each.addresses) addresses.push_back(address.text);
    }
    return {{"ADDRESSTYPE", slice.address_type},
            {"PORTS", first_few(std::move(ports))},
            {"ENDPOINTS", first_few(std::move(addresses))}};
  }
};

}  // namespace

const Descriptor& Registration<kKindOf<Endpoints>>::descriptor() {
  static constexpr EndpointsKind kDescriptor;
  return kDescriptor;
}

const Descriptor& Registration<kKindOf<EndpointSlice>>::descriptor() {
  static constexpr EndpointSliceKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
