#include "agent/node/network_state.h"

#include <algorithm>
#include <span>

#include "agent/node/pod_spec.h"
#include "agent/node/rule_groups.h"
#include "sched/plugins/settings.h"

namespace picket::agent {
namespace {

platform::NodeSubnets subnets_of(const sched::NodeRoute& node) {
  return {Ipv4::parse(node.address.text).value_or(Ipv4()), node.subnets};
}

// By their names, a Service's port comes before a pod's host port, which needs no grant.
platform::RuleGroupName group_name(const char* kind, const auto& name) {
  return platform::RuleGroupName(fmt::format("{}-{}", kind, name));
}

template <class T>
T& made(std::optional<T>& value) {
  return value ? *value : value.emplace();
}

}  // namespace

NetworkState::NetworkState(sched::NodeName node, const NetworkNews& stored) : node_(std::move(node)) {
  take({.network = stored});
  unsaved_.clear();
}

void NetworkState::take(const AssignmentUpdate& update) {
  if (node_.empty()) return;
  const NetworkNews& news = update.network;
  if (const sched::MeshNetwork mesh = news.mesh.value_or(sched::MeshNetwork());
      (news.mesh || update.complete) && mesh != mesh_) {
    mesh_ = mesh;
    store::Record record = record_of(mesh_);
    unsaved_[record.key] = std::move(record.body);
    for (const auto& [id, pod] : pods_) changed_jobs_.insert(pod.job);
    made(update_);
  }
  const bool has_pods = news.has_pods.value_or(mesh_has_pods_ && !update.complete);
  if (std::exchange(mesh_has_pods_, has_pods) != has_pods) made(update_);

  if (update.complete) {
    auto gone = services_;
    for (const sched::ServiceRoutes& service : news.services) gone.erase(service_key(service));
    for (const auto& [name, service] : gone) forget_service(name);
    auto withdrawn = pods_;
    for (const sched::Assignment& pod : update.assigned) withdrawn.erase(pod_id_of(pod.task));
    for (const auto& [id, pod] : withdrawn) forget_pod(id);
  }
  for (const sched::ServiceRoutes& service : news.services)
    service.spec ? take_service(service) : forget_service(service_key(service));
  for (const sched::PlacementId& id : update.withdrawn) forget_pod(pod_id_of(id));
  for (const sched::Assignment& pod : update.assigned) note_pod(pod);
  for (const sched::PeerList& job : pods_.empty() ? std::span<const sched::PeerList>() : update.peer_lists)
    changed_jobs_.insert(job.job);
}

void NetworkState::take_service(const sched::ServiceRoutes& service) {
  store::Record record = record_of(service);
  const std::size_t digest = std::hash<std::string>()(record.body);
  const std::string name = service_key(service);
  if (services_.contains(name) && services_.at(name).digest == digest) return;
  forget_service(name);
  KnownService& known = services_[name] = {record.key, digest, {}};
  for (const sched::EndpointSubset& subset : service.subsets) {
    for (const sched::EndpointAddress& each : subset.ready) {
      if (each.node == node_ && !sched::is_headless(service.spec.value()))
        known.local_pods.push_back(each.pod.uid);
    }
  }
  serving_.insert(known.local_pods.begin(), known.local_pods.end());
  unsaved_[record.key] = std::move(record.body);
  made(update_).groups[group_name("service", name)] = rules_of(service, node_);
  made(update_).names.push_back(names_of(service));
}

void NetworkState::forget_service(const std::string& name) {
  const auto known = services_.extract(name);
  if (!known) return;
  for (const sched::Uid& pod : known.mapped().local_pods) serving_.erase(serving_.find(pod));
  unsaved_[known.mapped().key].reset();
  made(update_).groups[group_name("service", name)] = {};
  made(update_).names.push_back({.service = name});
}

void NetworkState::note_pod(const sched::Assignment& pod) {
  if (node_.empty() || (pods_.empty() && !pod.address)) return;
  const platform::PodId id = pod_id_of(pod.task);
  if (!pod.address.value_or(Ipv4())) return forget_pod(id);
  if (pods_.contains(id)) return;
  platform::RuleGroup ports = rules_of(pod);
  const AddressedPod& added =
      pods_[id] = {*pod.address, pod.member ? pod.member->job : sched::Serial(), !ports.frontends.empty()};
  changed_jobs_.insert(added.job);
  if (pods_.size() == 1) made(update_);
  if (added.has_host_ports) made(update_).groups[group_name("task", id)] = std::move(ports);
}

void NetworkState::forget_pod(const platform::PodId& id) {
  const auto pod = pods_.extract(id);
  if (!pod) return;
  changed_jobs_.insert(pod.mapped().job);
  if (pods_.empty()) made(update_);
  if (pod.mapped().has_host_ports) made(update_).groups[group_name("task", id)] = {};
}

std::optional<platform::Topology> NetworkState::topology() const {
  if (!mesh_.nodes.contains(node_) || (services_.empty() && pods_.empty() && !mesh_has_pods_))
    return std::nullopt;
  platform::Topology topology{.own = subnets_of(mesh_.nodes.at(node_)), .services = mesh_.services};
  for (const auto& [name, node] : mesh_.nodes) {
    if (name != node_) topology.peers.push_back(subnets_of(node));
  }
  return topology;
}

// As Volcano's NetworkPolicy does, it lets in only the job's own pods.
platform::Fence NetworkState::fence_of(const sched::PeerList& job) const {
  platform::Fence fence;
  if (sched::plugins_of(job.outline.value().plugins).svc.value_or(sched::SvcPlugin()).unfenced) return fence;
  for (const auto& [id, pod] : pods_) {
    if (pod.job == job.job) fence.pods.push_back(pod.address);
  }
  if (fence.pods.empty()) return fence;
  // A member on a node's network comes from that node's address on the pod network.
  std::multimap<sched::IpAddress, Ipv4> gateways;
  for (const auto& [name, node] : mesh_.nodes) gateways.emplace(node.address, subnets_of(node).gateway());
  for (const auto& [replica, member] : job.members) {
    const auto [first, end] = gateways.equal_range(member.address);
    for (auto each = first; each != end; ++each) fence.admitted.push_back(each->second);
    if (const std::optional<Ipv4> own = Ipv4::parse(member.address.text); own && first == end)
      fence.admitted.push_back(*own);
  }
  return fence;
}

std::optional<platform::NetworkUpdate> NetworkState::take_update(
    const std::map<sched::Serial, sched::PeerList>& peer_lists) {
  for (const sched::Serial job : std::exchange(changed_jobs_, {})) {
    if (job)
      made(update_).groups[group_name("job", job)].fence =
          peer_lists.contains(job) ? fence_of(peer_lists.at(job)) : platform::Fence();
  }
  if (update_) update_->topology = topology();
  return std::exchange(update_, std::nullopt);
}

void NetworkState::save(store::Batch& batch) {
  saving_ = std::exchange(unsaved_, {});
  for (const auto& [key, body] : saving_)
    body ? batch.puts.push_back({key, *body}) : batch.deletes.push_back(key);
}

}  // namespace picket::agent
