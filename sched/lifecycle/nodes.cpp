#include "sched/lifecycle/nodes.h"

#include "sched/lifecycle/binding.h"
#include "sched/lifecycle/node_loss.h"
#include "sched/lifecycle/pods.h"
#include "sched/lifecycle/start_barrier.h"
#include "sched/state/taint_timers.h"

namespace picket::sched {
namespace {

void set_ready(Node& node, const char* status, const char* reason, const char* message, WallTime now) {
  std::vector<Condition>& conditions = node.status.conditions;
  if (conditions.empty()) conditions.emplace_back();
  Condition& condition = conditions.front();
  if (condition.status != status) condition = {"Ready", status, reason, message, now, condition.unread};
}

void note_disk_shortage(Node& node, const std::string& shortage) {
  const Taint taint{"node.kubernetes.io/disk-pressure", "", TaintEffect::kNoSchedule};
  if (shortage.empty()) return void(std::erase(node.spec.taints, taint));
  if (std::ranges::count(node.spec.taints, taint) == 0) node.spec.taints.push_back(taint);
  node.status.shortfalls.push_back(fmt::format("It takes no new pods: {}.", shortage));
}

// For the pods of a node that is removed while out of touch, and so cannot be told to stop them.
void abandon_pods(Cluster& cluster, const std::set<Serial>& holders) {
  std::vector<Serial> pods;
  std::ranges::copy_if(holders, std::back_inserter(pods),
                       [&](Serial pod) { return !waits_at_barrier(cluster.records().pod(pod)); });
  for (const Serial pod : pods) mark_unknown(cluster, pod);
  for (const Serial pod : pods) fail_unless_replaceable(cluster, pod, "was removed while out of touch");
}

}  // namespace

void register_node(Cluster& cluster, const NodeFacts& facts) {
  const Node* stored = object_cast<Node>(cluster.records().find(ref_of(facts.name)));
  Node node = stored != nullptr ? *stored : Node{{ObjectName(facts.name.text)}};
  NodeStatus& status = node.status;
  for (const auto& [key, value] : status.own_labels) node.metadata.labels.erase(key);
  status.own_labels = facts.labels;
  status.own_labels.emplace(kHostnameLabel, facts.name.text);
  for (const auto& [key, value] : status.own_labels) node.metadata.labels[key] = value;
  status.capacity = facts.capacity;
  status.allocatable = facts.allocatable;
  status.host_images = facts.host_images;
  status.runs_images = facts.runs_images;
  status.images = facts.images;
  status.subnets = facts.subnets;
  status.network_fault = facts.network_fault;
  status.rootless = facts.rootless;
  status.system = facts.system;
  status.volume_directory = facts.volume_directory;
  status.ports_in_use = facts.ports_in_use;
  if (facts.address != address_of(node)) status.addresses = {{"InternalIP", facts.address}};
  status.shortfalls = facts.shortfalls;
  if (facts.runs_images && !facts.network_fault.empty())
    status.shortfalls.push_back(
        fmt::format("It gives no pod a network of its own: {}.", facts.network_fault));
  note_disk_shortage(node, facts.disk_shortage);
  set_ready(node, "True", "AgentReady", "its agent is in touch with the leader", cluster.now.wall);
  stored != nullptr ? cluster.update(std::move(node)) : void(cluster.add(std::move(node)));
}

void mark_node_away(Cluster& cluster, const NodeName& name) {
  const Node* stored = object_cast<Node>(cluster.records().find(ref_of(name)));
  if (stored == nullptr || !is_ready(*stored)) return;
  Node node = *stored;
  set_ready(node, "False", "AgentAway", "its agent is out of touch with the leader", cluster.now.wall);
  cluster.update(std::move(node));
  for (const Serial serial : std::set(cluster.accounts().nodes().at(name).holders)) {
    const Pod* pod = object_cast<Pod>(cluster.records().find(serial));
    if (pod != nullptr && waits_at_barrier(*pod)) mark_unknown(cluster, serial);
  }
}

void mark_node_silent(Cluster& cluster, const NodeName& name) {
  const Node* stored = object_cast<Node>(cluster.records().find(ref_of(name)));
  if (stored == nullptr) return;
  Node node = *stored;
  set_ready(node, "Unknown", "NodeStatusUnknown", "its agent has fallen silent", cluster.now.wall);
  cluster.update(std::move(node));
  for (const Serial pod : std::set(cluster.accounts().nodes().at(name).holders)) mark_unknown(cluster, pod);
}

void remove_node(Cluster& cluster, const Node& node) {
  const NodeAccount& account = cluster.accounts().nodes().at(NodeName(node.metadata.name.text));
  while (!account.promised.empty()) withdraw_promise(cluster, cluster.gang_of(*account.promised.begin()));
  if (!is_ready(node)) abandon_pods(cluster, account.holders);
  const std::string why = fmt::format("evicted: node {} was removed", node.metadata.name);
  for (const std::set<Serial>* pods : {&account.holders, &account.finished}) {
    while (!pods->empty()) {
      const Serial pod = *pods->begin();
      if (waits_at_barrier(cluster.records().pod(pod))) {
        cancel_start(cluster, pod, std::nullopt);
        continue;
      }
      evict_pod(cluster, pod, {"DeletionByPodGC", why}, std::nullopt);
      if (cluster.records().find(pod) != nullptr) cluster.erase(pod);
    }
  }
  cluster.erase(node.metadata.created_in);
}

void enforce_taints(Cluster& cluster) {
  // Each branch moves the timer, or ends the pod and so cancels the timer.
  while (const std::optional<Timer> due =
             cluster.timers.first_due(TimerPurpose::kToleration, cluster.now.boot)) {
    const bool silent = cluster.records().pod(due->subject).status.task == TaskStatus::kUnknown;
    if (silent && due->detail.starts_with(kUnreachableTaint)) {
      on_toleration_expired(cluster, *due);
    } else {
      evict_pod(cluster, due->subject, {"DeletionByTaintManager", "evicted by the taint " + due->detail},
                std::nullopt);
    }
  }
}

}  // namespace picket::sched
