#include "sched/lifecycle/binding.h"

#include <algorithm>

#include "sched/lifecycle/addresses.h"
#include "sched/lifecycle/volumes.h"
#include "sched/place/devices.h"

namespace picket::sched {
namespace {

bool is_on_one_node(const Plan& plan) {
  const NodeName& first = plan.front().begin()->first;
  return std::ranges::all_of(
      plan, [&](const PodsPerNode& per_node) { return per_node.size() == 1 && per_node.contains(first); });
}

// A batch's pods that exist already: those that were promised room, if any were, and otherwise the oldest.
std::vector<Serial> pods_of(const Cluster& cluster, const PodSet& part, std::int32_t count) {
  std::vector<Serial> pods;
  for (auto pod = part.pods.begin(); pod != part.pods.end() && std::ssize(pods) < count; ++pod) {
    if (part.promise.empty() || cluster.records().pod(*pod).status.task == TaskStatus::kPipelined)
      pods.push_back(*pod);
  }
  return pods;
}

// Gives each pod one of the chosen nodes. An empty serial stands for a pod that is yet to be made.
std::vector<std::pair<Serial, NodeName>> pair_up(const Cluster& cluster, const std::vector<Serial>& pods,
                                                 PodsPerNode per_node) {
  std::vector<std::pair<Serial, NodeName>> pairs;
  std::vector<Serial> moving;
  for (const Serial pod : pods) {
    const auto promised = per_node.find(cluster.records().pod(pod).status.promised_node);
    if (promised == per_node.end() || promised->second == 0) {
      moving.push_back(pod);
    } else {
      --promised->second;
      pairs.emplace_back(pod, promised->first);
    }
  }
  auto next = moving.begin();
  for (const auto& [node, count] : per_node) {
    for (std::int32_t i = 0; i < count; ++i)
      pairs.emplace_back(next == moving.end() ? Serial() : *next++, node);
  }
  return pairs;
}

void bind(Pod& pod, const NodeName& node, const Start& start) {
  pod.spec.node = node;
  pod.status.task = TaskStatus::kBound;
  pod.status.promised_node = {};
  pod.status.attempt = pod.status.attempt.next();
  pod.status.start = start;
}

}  // namespace

void apply_decision(Cluster& cluster, Serial gang, Decision decision) {
  GangController* const controller = cluster.gang(gang).makes_pods ? &cluster.gang_controller(gang) : nullptr;
  if (controller != nullptr && decision.horizon == Horizon::kNow)
    controller->before_binding(cluster, gang, decision.plan);
  const GangRequest& request = decision.request;
  if (const ByteCount configs = size_of_configs(cluster.records(), request)) cluster.budget.note(configs);
  const QueueName queue = cluster.gang(gang).queue;
  // A node would wait for a gated member for ever, so the leader opens such a barrier.
  const bool gated = std::ranges::any_of(request.pod_sets, [&](const PodSetRequest& pod_set) {
    const Gang& members = cluster.gang(gang);
    return !members.awaited_by(pod_set.role).empty() || !members.roles.at(pod_set.role).gated.empty();
  });
  const Start together{cluster.records().revision().next(), request.size(),
                       is_on_one_node(decision.plan) && !gated ? Barrier::kOnNode : Barrier::kPreparing};
  for (std::size_t i = 0; i < request.pod_sets.size(); ++i) {
    const PodSetRequest& pod_set = request.pod_sets[i];
    const std::vector<Serial> pods =
        pods_of(cluster, cluster.gang(gang).parts.at(pod_set.part), pod_set.count);
    for (const auto& [serial, node] : pair_up(cluster, pods, std::move(decision.plan[i]))) {
      PICKET_CHECK(serial || controller != nullptr);
      Pod pod = serial ? cluster.records().pod(serial) : controller->make_pod(cluster, gang, pod_set.role);
      pod.status.queue = queue;
      if (decision.horizon == Horizon::kSoon) {
        pod.status.task = TaskStatus::kPipelined;
        pod.status.promised_node = node;
      } else {
        pod.status.devices = pick_devices(cluster.accounts(), node, *pod_set.requirements);
        bind(pod, node,
             request.elastic ? Start{cluster.records().revision().next(), 1, Barrier::kOnNode, true}
                             : together);
        pod.status.volumes = bind_volumes(cluster, pod);
        pod.status.address = pick_address(cluster, pod, *pod_set.requirements);
        if (controller != nullptr) controller->on_binding(cluster, pod);
      }
      serial ? cluster.update(std::move(pod)) : void(cluster.add(std::move(pod)));
    }
  }
}

void withdraw_promise(Cluster& cluster, Serial gang) {
  std::vector<Serial> promised;
  for (const auto& [key, part] : cluster.gang(gang).parts) {
    if (part.promise.empty()) continue;
    std::ranges::copy(pods_of(cluster, part, part.unplaced), std::back_inserter(promised));
  }
  for (const Serial pod : promised) unplace(cluster, pod);
}

void unplace(Cluster& cluster, Serial serial) {
  Pod pod = cluster.records().pod(serial);
  if (pod.status.replica || is_deleted(pod)) return cluster.erase(serial);
  if (!pod.status.pinned) pod.spec.node = {};
  pod.status.phase = PodPhase::kPending;
  pod.status.task = TaskStatus::kPending;
  pod.status.promised_node = {};
  pod.status.queue = {};
  pod.status.devices.clear();
  pod.status.volumes.clear();
  pod.status.address.reset();
  pod.status.start.reset();
  pod.status.containers.clear();
  pod.status.init_containers.clear();
  pod.status.warnings.clear();
  cluster.update(std::move(pod));
}

}  // namespace picket::sched
