#include "sched/state/resource_accounts.h"

#include <algorithm>

#include "base/check.h"

namespace picket::sched {
namespace {

template <class Map>
const typename Map::mapped_type& found_or_empty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type empty{};
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

}  // namespace

void ResourceAccounts::set_node(const Node& node) {
  const NodeName name(node.metadata.name.text);
  NodeAccount& account = nodes_[name];
  account.ready = false;
  rank(name);
  for (const Dimension each : account.offered) total_.at(each) -= account.allocatable[each];

  account.allocatable = {};
  account.allocatable.at(kPods) = kRequestMax;
  account.offered = {kPods};
  for (const auto& [resource, quantity] : node.status.allocatable) {
    const Dimension dimension = dimensions.of(resource);
    account.allocatable.at(dimension) = std::min(quantity.amount(), kRequestMax);
    if (dimension != kPods) account.offered.push_back(dimension);
  }
  for (const Dimension each : account.offered) total_.at(each) += account.allocatable[each];

  account.ready = is_ready(node);
  account.cordoned = node.spec.unschedulable.value_or(false);
  tally(out_of_service_, name, account.ready && !account.cordoned ? -1 : 1);
  account.rootless = node.status.rootless;
  account.labels = node.metadata.labels;
  // A kubelet sets these older labels too, and many manifests select by them.
  for (const std::string key : {"kubernetes.io/os", "kubernetes.io/arch"}) {
    if (account.labels.contains(key)) account.labels.try_emplace("beta." + key, account.labels.at(key));
  }
  account.taints = node.spec.taints;
  account.ports_in_use = host_ports(node.status.ports_in_use);
  account.runs_images = node.status.runs_images;
  account.network_fault = network_fault_of(node);
  account.host_images = std::vector<Image>(node.status.host_images.begin(), node.status.host_images.end());
  rank(name);
}

void ResourceAccounts::remove_node(const NodeName& name) {
  NodeAccount& account = nodes_.at(name);
  PICKET_CHECK(account.holders.empty() && account.promised.empty() && account.finished.empty());
  account.ready = false;
  rank(name);
  for (const Dimension each : account.offered) total_.at(each) -= account.allocatable[each];
  out_of_service_.erase(name);
  changed_.nodes.erase(name);
  nodes_.erase(name);
}

void ResourceAccounts::add_quota(const ResourceQuota& quota) {
  namespaces_[quota.metadata.name_space].set_quota(quota, dimensions);
  changed_.quotas.insert(quota.metadata.name_space);
}

void ResourceAccounts::remove_quota(const ResourceQuota& quota) {
  namespaces_[quota.metadata.name_space].quotas.erase(quota.metadata.name);
  changed_.quotas.insert(quota.metadata.name_space);
}

void ResourceAccounts::change_pod(const Pod* before, const Pod* after, const PodRequirements& requirements) {
  const auto count_task = [&](const Pod* pod, std::int32_t count) {
    if (pod != nullptr && !pod->status.tombstone)
      tasks_.at(static_cast<std::size_t>(pod->status.task)) += count;
  };
  count_task(before, -1);
  count_task(after, 1);

  const Charges old_charges = before != nullptr ? charges_of(*before) : Charges();
  const Charges new_charges = after != nullptr ? charges_of(*after) : Charges();
  if (old_charges == new_charges) return;
  if (before != nullptr) charge(*before, old_charges, requirements, -1);
  if (after != nullptr) charge(*after, new_charges, requirements, 1);
  if (!old_charges.node.empty() && old_charges.node != new_charges.node) rank(old_charges.node);
  if (!new_charges.node.empty()) rank(new_charges.node);
}

void ResourceAccounts::charge(const Pod& pod, const Charges& charges, const PodRequirements& requirements,
                              std::int32_t count) {
  if (charges.quota != ChargeState() || charges.pod_count != ChargeState()) {
    NamespaceAccount& account = namespaces_[pod.metadata.name_space];
    account.charge(requirements.charge, charges, count);
    if (!account.quotas.empty()) changed_.quotas.insert(pod.metadata.name_space);
  }
  if (charges.node.empty()) return;

  const Serial serial = pod.metadata.created_in;
  NodeAccount& node = nodes_[charges.node];
  QueueAccount& queue = queues_[pod.status.queue];
  if (!queue.settings.capability.empty()) changed_.queues.insert(pod.status.queue);
  for (const ResourceAmount& item : requirements.requests) {
    node.add(item, charges.on_node, count);
    queue.add(item, charges.on_node, count);
  }
  tally(charges.on_node.used        ? node.holders
        : charges.on_node.pipelined ? node.promised
                                    : node.finished,
        serial, count);
  charge_node_extras(node, pod, charges.on_node, requirements, count);
  if (charges.stuck) {
    node.stuck.add(requirements.requests, count);
    tally(stuck_, serial, count);
  }
}

// Ports, devices and anti-affinity terms, which a pod holds for exactly as long as its resources.
void ResourceAccounts::charge_node_extras(NodeAccount& node, const Pod& pod, ChargeState state,
                                          const PodRequirements& requirements, std::int32_t count) {
  if (state == ChargeState()) return;
  node.node_pods.add(requirements, {state.used ? count : 0, state.releasing ? 0 : count});
  for (const DeviceGrant& grant : pod.status.devices) {
    for (const DeviceIndex index : grant.indexes) tally(node.devices_held, {grant.resource, index}, count);
  }
  for (const PodMatcher& pods : requirements.rules.anti_affinity) {
    const auto term = anti_affinity_terms_.try_emplace(pods.key, AntiAffinityTerm{pods}).first;
    term->second.holders += count;
    if (term->second.holders == 0) anti_affinity_terms_.erase(term);
  }
}

void ResourceAccounts::rank(const NodeName& name) {
  changed_.nodes.insert(name);
  NodeAccount& node = nodes_.at(name);
  for (const Horizon horizon : {Horizon::kNow, Horizon::kSoon}) {
    const auto slot = static_cast<std::size_t>(horizon);
    const bool open = node.ready && (horizon == Horizon::kNow || !node.releasing[kPods].is_zero());
    for (const Dimension each : node.offered) {
      const Amount listed = node.listed.at(slot)[each];
      const Amount free = open ? std::max(node.free(each, horizon), Amount()) : Amount();
      if (free == listed) continue;
      Ranking& ranking = rankings_.at(slot)[each];
      if (!listed.is_zero()) ranking.erase({listed, name});
      if (!free.is_zero()) ranking.emplace(free, name);
      node.listed.at(slot).at(each) = free;
      listed_.at(slot).at(each) += free - listed;
    }
  }
}

const NamespaceAccount& ResourceAccounts::name_space(const NamespaceName& name) const {
  return found_or_empty(namespaces_, name);
}

void ResourceAccounts::set_queue(const QueueName& name, const Queue* queue) {
  // The account outlasts the queue while it has pods that are still being torn down.
  QueueAccount& account = queues_[name];
  account.settings = queue != nullptr ? QueueSettings::of(*queue, dimensions) : QueueSettings();
  if (queue == nullptr && account.used[kPods].is_zero() && account.waiting[kPods].is_zero())
    queues_.erase(name);

  std::map<ResourceName, Dimension> by_name;
  for (const auto& [other, each] : queues_) {
    for (const ResourceAmount& item : each.settings.guarantee)
      by_name[dimensions.resource(item.dimension)] = item.dimension;
  }
  guaranteed_.clear();
  for (const auto& [resource, dimension] : by_name) guaranteed_.push_back(dimension);
}

const QueueAccount& ResourceAccounts::queue(const QueueName& name) const {
  return found_or_empty(queues_, name);
}

Amount ResourceAccounts::in_service(Dimension dimension, Horizon horizon) const {
  Amount amount = total_[dimension];
  for (const NodeName& name : out_of_service_) {
    const NodeAccount& node = nodes_.at(name);
    amount -= horizon == Horizon::kNow ? node.idle(dimension) : node.future_idle(dimension);
  }
  return amount;
}

const ResourceAccounts::Ranking& ResourceAccounts::ranking(Dimension dimension, Horizon horizon) const {
  return found_or_empty(rankings_.at(static_cast<std::size_t>(horizon)), dimension);
}

}  // namespace picket::sched
