#include "sched/explain/silent_nodes.h"

#include <algorithm>

namespace picket::sched {
namespace {

bool waits_for_its_node(const Pod& pod) { return pod.status.phase == PodPhase::kUnknown && !is_deleted(pod); }

std::string way_out(const NodeName& node) {
  return fmt::format("if it is gone for good, `picket delete node {}` ends the wait", node);
}

}  // namespace

std::string silent_node_of(const Cluster& cluster, const std::set<Serial>& pods) {
  for (const Serial serial : pods) {
    const Pod* pod = cluster.records().resident_pod(serial);
    if (pod != nullptr && waits_for_its_node(*pod))
      return fmt::format("node {} is silent; {}", pod->spec.node, way_out(pod->spec.node));
  }
  return {};
}

std::vector<std::string> silent_node_warnings(const Cluster& cluster) {
  std::vector<std::string> warnings;
  if (cluster.accounts().count(TaskStatus::kUnknown) == 0) return warnings;
  for (const Serial serial : cluster.records().list(Kind::kNode, {})) {
    const NodeName name(metadata_of(cluster.records().at(serial)).name.text);
    const auto count = std::ranges::count_if(cluster.accounts().nodes().at(name).holders, [&](Serial pod) {
      return waits_for_its_node(cluster.records().pod(pod));
    });
    if (count == 0) continue;
    warnings.push_back(fmt::format(
        "Node {} is silent, and {} for it; {}, and work that is not restartable then fails as NodeLost", name,
        count == 1 ? "1 pod waits" : fmt::format("{} pods wait", count), way_out(name)));
  }
  return warnings;
}

}  // namespace picket::sched
