#include "sched/explain/image_pulls.h"

namespace picket::sched {

std::string pull_of(const Cluster& cluster, const Pod& pod) {
  const auto found = cluster.pulls.find(pod.metadata.created_in);
  const bool current = found != cluster.pulls.end() && found->second.attempt == pod.status.attempt;
  return current && pod.status.task == TaskStatus::kBound ? found->second.progress : "";
}

std::string pull_in(const Cluster& cluster, const std::set<Serial>& pods) {
  for (const auto& [serial, pull] : cluster.pulls) {
    if (!pods.contains(serial)) continue;
    const Pod& pod = cluster.records().pod(serial);
    if (!pull_of(cluster, pod).empty()) return fmt::format("{} is {}", pod.spec.node, pull.progress);
  }
  return {};
}

}  // namespace picket::sched
