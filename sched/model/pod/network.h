#pragma once

#include "sched/model/pod/pod_spec.h"

namespace picket::sched {

bool has_image(const PodSpec& spec);
inline bool suits_own_network(const PodSpec& spec) {
  return !spec.host_network.value_or(false) && has_image(spec);
}
// The pod gets an address of its own, on any node that does not stand in for its images.
inline bool wants_own_network(const PodSpec& spec) {
  return spec.network != NetworkMode::kNodes && suits_own_network(spec);
}

// Of all of its containers.
std::vector<ContainerPort> ports_of(const PodSpec& spec);
// The first field, as a path from the spec, that a pod on the node's network could not honour. Empty if none.
std::string field_needing_own_network(const PodSpec& spec);

inline bool is_any_address(const std::string& host_ip) {
  return host_ip.empty() || host_ip == "0.0.0.0" || host_ip == "::";
}
inline bool is_network_sysctl(const Sysctl& sysctl) { return sysctl.name.starts_with("net."); }

}  // namespace picket::sched
