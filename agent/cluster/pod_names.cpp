#include "agent/cluster/pod_names.h"

#include "base/text.h"

namespace picket::agent {

std::string full_name(const sched::Pod& pod) {
  return printable(fmt::format("{}/{}", pod.metadata.name_space, pod.metadata.name));
}

std::string full_names(const std::vector<sched::Pod>& pods) {
  constexpr std::size_t kNamedMax = 10;
  std::vector<std::string> names;
  for (const sched::Pod& pod : pods) {
    if (names.size() < kNamedMax) names.push_back(full_name(pod));
  }
  if (pods.size() > kNamedMax) names.push_back(fmt::format("and {} more", pods.size() - kNamedMax));
  return join(names, ", ");
}

}  // namespace picket::agent
