#include "sched/model/pod/network.h"

#include <algorithm>

namespace picket::sched {

bool has_image(const PodSpec& spec) {
  const auto names_one = [](const Container& container) { return !container.image.empty(); };
  return std::ranges::any_of(spec.containers, names_one) ||
         std::ranges::any_of(spec.init_containers, names_one);
}

std::vector<ContainerPort> ports_of(const PodSpec& spec) {
  std::vector<ContainerPort> ports;
  for (const std::vector<Container>* containers : {&spec.init_containers, &spec.containers}) {
    for (const Container& each : *containers) ports.insert(ports.end(), each.ports.begin(), each.ports.end());
  }
  return ports;
}

std::string field_needing_own_network(const PodSpec& spec) {
  for (const auto& [name, list] :
       {std::pair("initContainers", &spec.init_containers), std::pair("containers", &spec.containers)}) {
    for (std::size_t i = 0; i < list->size(); ++i) {
      const std::vector<ContainerPort>& ports = (*list)[i].ports;
      for (std::size_t j = 0; j < ports.size(); ++j) {
        const bool is_mapped = ports[j].host_port && ports[j].host_port != ports[j].port;
        if (is_mapped || !is_any_address(ports[j].host_address))
          return fmt::format("{}[{}].ports[{}].{}", name, i, j, is_mapped ? "hostPort" : "hostIP");
      }
    }
  }
  return spec.security.sysctls.empty() ? "" : "securityContext.sysctls";
}

}  // namespace picket::sched
