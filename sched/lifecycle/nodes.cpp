#include "sched/lifecycle/nodes.h"

#include "sched/lifecycle/pods.h"

namespace picket::sched {
namespace {

void set_ready(Node& node, bool ready, WallTime now) {
  std::vector<Condition>& conditions = node.status.conditions;
  if (!conditions.empty() && is_ready(node) == ready) return;
  if (conditions.empty()) conditions.push_back({"Ready"});
  Condition& condition = conditions.front();
  condition.status = ready ? "True" : "Unknown";
  condition.reason = ready ? "AgentReady" : "NodeStatusUnknown";
  condition.message = ready ? "its agent is in touch with the leader" : "its agent has fallen silent";
  condition.since = now;
}

}  // namespace

void hear_node(Cluster& cluster, const NodeFacts& facts) {
  const Node* stored = std::get_if<Node>(cluster.records().find(ref_of(facts.name)));
  Node node = stored != nullptr ? *stored : Node{{ObjectName(facts.name.text)}};
  NodeStatus& status = node.status;
  for (const auto& [key, value] : status.own_labels) node.metadata.labels.erase(key);
  status.own_labels = facts.labels;
  status.own_labels.emplace("kubernetes.io/hostname", facts.name.text);
  for (const auto& [key, value] : status.own_labels) node.metadata.labels[key] = value;
  status.capacity = facts.capacity;
  status.allocatable = facts.allocatable;
  status.host_images = facts.host_images;
  status.shortfalls = facts.shortfalls;
  set_ready(node, true, cluster.now.wall);
  stored != nullptr ? cluster.update(std::move(node)) : void(cluster.add(std::move(node)));
}

void lose_node(Cluster& cluster, const NodeName& name) {
  const Node* stored = std::get_if<Node>(cluster.records().find(ref_of(name)));
  if (stored == nullptr) return;
  Node node = *stored;
  set_ready(node, false, cluster.now.wall);
  cluster.update(std::move(node));
  for (const Serial pod : std::set(cluster.ledger().nodes().at(name).holders)) lose_sight_of(cluster, pod);
}

}  // namespace picket::sched
