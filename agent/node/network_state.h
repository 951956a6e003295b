#pragma once

#include <map>
#include <set>

#include "agent/cluster/records.h"
#include "platform/spec/network.h"

namespace picket::agent {

// What this node knows of the pod network. It is stored, so that the rules come back after a reboot with no
// leader, and it is passed on to the supervisor as it changes.
class NetworkState {
 public:
  // For a node that takes no part in the network.
  NetworkState() = default;
  NetworkState(sched::NodeName node, const NetworkNews& stored);

  void take(const AssignmentUpdate& update);
  void note_pod(const sched::Assignment& pod);
  // Whether a Service sends this node's pod traffic.
  [[nodiscard]] bool is_serving(const sched::Uid& pod) const { return serving_.contains(pod); }
  // Nothing if the supervisor has all that it needs.
  std::optional<platform::NetworkUpdate> take_update(
      const std::map<sched::Serial, sched::PeerList>& peer_lists);

  [[nodiscard]] bool has_unsaved() const { return !unsaved_.empty(); }
  void save(store::Batch& batch);
  void note_saved(bool written) { written ? saving_.clear() : unsaved_.merge(saving_); }

 private:
  struct KnownService {
    store::Key key;
    std::size_t digest = 0;
    std::vector<sched::Uid> local_pods;
  };
  struct AddressedPod {
    Ipv4 address;
    sched::Serial job;  // Zero unless it has a peer list.
    bool has_host_ports = false;
  };

  void take_service(const sched::ServiceRoutes& service);
  void forget_service(const std::string& name);
  void forget_pod(const platform::PodId& id);
  [[nodiscard]] std::optional<platform::Topology> topology() const;
  [[nodiscard]] platform::Fence fence_of(const sched::PeerList& job) const;

  sched::NodeName node_;
  sched::MeshNetwork mesh_;
  bool mesh_has_pods_ = false;
  std::map<std::string, KnownService> services_;
  std::multiset<sched::Uid> serving_;
  std::map<platform::PodId, AddressedPod> pods_;

  std::optional<platform::NetworkUpdate> update_ = platform::NetworkUpdate();
  std::set<sched::Serial> changed_jobs_;
  // A body for each record to put, and nothing for each to delete.
  std::map<store::Key, std::optional<std::string>> unsaved_;
  std::map<store::Key, std::optional<std::string>> saving_;
};

}  // namespace picket::agent
