#include "sched/kinds/service/endpoint_lists.h"

#include <algorithm>

#include "base/text.h"
#include "sched/model/pod/network.h"

namespace picket::sched {
namespace {

constexpr std::size_t kEndpointsMax = 1'000;  // As in Kubernetes' Endpoints.

// A named port that the pod lacks is left out.
std::vector<EndpointPort> ports_on(const Pod& pod, const ServiceSpec& spec) {
  const std::vector<ContainerPort> declared = ports_of(pod.spec);
  std::vector<EndpointPort> ports;
  for (const ServicePort& each : spec.ports) {
    const auto named = std::ranges::find_if(declared, [&](const ContainerPort& own) {
      return own.name == each.target.text && own.protocol == each.protocol;
    });
    const Port port = named != declared.end()
                          ? named->port
                          : Port(parse_integer<std::int32_t>(each.target.text).value_or(0));
    if (port) ports.push_back({each.name, port, each.protocol, each.app_protocol});
  }
  return ports;
}

EndpointAddress endpoint_of(const Records& records, const Pod& pod, const Service& service) {
  const auto* node = object_cast<Node>(records.find(ref_of(pod.spec.node)));
  return {.ip = pod.status.address ? IpAddress(pod.status.address->text())
                : node != nullptr  ? address_of(*node)
                                   : IpAddress(),
          .hostname = pod.spec.subdomain == service.metadata.name.text ? pod.spec.hostname : "",
          .node = pod.spec.node,
          .pod = {.kind = "Pod",
                  .name_space = pod.metadata.name_space,
                  .name = pod.metadata.name,
                  .uid = pod.metadata.uid},
          .on_node_network = !pod.status.address};
}

Metadata metadata_for(const Service& service) {
  Metadata metadata{.name = service.metadata.name,
                    .name_space = service.metadata.name_space,
                    .labels = service.metadata.labels};
  if (is_headless(service.spec)) metadata.labels["service.kubernetes.io/headless"] = "";
  return metadata;
}

}  // namespace

Serving serving_of(const Pod& pod) {
  if (is_unplaced(pod) || is_gone(pod) || has_outcome(pod) || is_deleted(pod) || pod.status.address == Ipv4())
    return Serving::kAbsent;
  if (pod.status.task != TaskStatus::kUnknown) return is_ready(pod) ? Serving::kReady : Serving::kUnready;
  const bool was_ready =
      !pod.status.containers.empty() && std::ranges::all_of(pod.status.containers, &ContainerStatus::ready);
  return was_ready ? Serving::kLastResort : Serving::kUnready;
}

Endpoints endpoints_of(const Records& records, const Service& service, const std::set<Serial>& pods) {
  Endpoints endpoints{metadata_for(service)};
  std::vector<std::pair<Serving, const Pod*>> listed;
  listed.reserve(pods.size());
  for (const Serial serial : pods) {
    const Pod& pod = records.pod(serial);
    listed.emplace_back(service.spec.publishes_unready.value_or(false) ? Serving::kReady : serving_of(pod),
                        &pod);
  }
  if (listed.size() > kEndpointsMax) {
    std::ranges::stable_sort(listed, std::greater(), [](const auto& each) { return each.first; });
    listed.resize(kEndpointsMax);
    endpoints.metadata.annotations["endpoints.kubernetes.io/over-capacity"] = "truncated";
  }
  for (const auto& [serving, pod] : listed) {
    std::vector<EndpointPort> ports = ports_on(*pod, service.spec);
    EndpointAddress address = endpoint_of(records, *pod, service);
    if ((ports.empty() && !service.spec.ports.empty()) || !Ipv4::parse(address.ip.text)) continue;
    address.last_resort = serving == Serving::kLastResort;
    auto subset = std::ranges::find(endpoints.subsets, ports, &EndpointSubset::ports);
    if (subset == endpoints.subsets.end())
      subset = endpoints.subsets.insert(subset, {.ports = std::move(ports)});
    (serving == Serving::kReady ? subset->ready : subset->unready).push_back(std::move(address));
  }
  return endpoints;
}

std::vector<EndpointSlice> slices_of(const Service& service, const Endpoints& endpoints) {
  std::vector<EndpointSlice> slices;
  for (const EndpointSubset& subset : endpoints.subsets) {
    EndpointSlice slice{metadata_for(service), "IPv4", {}, subset.ports};
    // No Service's name has a dot, so no two Services' slices share a name.
    slice.metadata.name.text += fmt::format(".{}", slices.size());
    slice.metadata.labels[kServiceNameLabel] = service.metadata.name.text;
    slice.metadata.labels["endpointslice.kubernetes.io/managed-by"] = "picket";
    slice.metadata.owners = {controller_reference(kKindOf<Service>, service.metadata)};
    for (const bool ready : {true, false}) {
      for (const EndpointAddress& each : ready ? subset.ready : subset.unready)
        slice.endpoints.push_back({{each.ip}, {ready, ready}, each.hostname, each.node, each.pod});
    }
    slices.push_back(std::move(slice));
  }
  return slices;
}

}  // namespace picket::sched
