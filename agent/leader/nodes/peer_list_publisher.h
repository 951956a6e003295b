#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "sched/model/objects/peer_list.h"
#include "sched/model/step.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Tells each node where the other pods of its jobs are. All of that follows from the objects, so nothing is
// stored. A node gets a job's full peer list with its first pod of the job, and after that only the entries
// that change.
class PeerListPublisher {
 public:
  using KeyOf = std::function<sched::SshKeyPair(const sched::Uid& job)>;
  using ByNode = std::map<sched::NodeName, std::vector<sched::PeerList>>;

  PeerListPublisher(const sched::Scheduler& scheduler, KeyOf key_of);

  // The scheduler must be as the step with these changes left it.
  ByNode note(const std::vector<sched::Change>& changes, const sched::Scheduler& scheduler);
  [[nodiscard]] std::vector<sched::PeerList> whole(const sched::NodeName& node) const;

 private:
  struct Place {
    sched::Serial pod;
    sched::NodeName node;
    sched::Port ssh_port;
    std::optional<Ipv4> address;  // Nothing on the node's network.
  };
  struct JobPeers {
    std::optional<sched::JobOutline> outline;  // None once the job is deleted, which its pods may outlast.
    std::map<sched::ReplicaId, Place> places;
    std::map<sched::NodeName, std::int32_t> pods_on;
  };
  struct Unpublished {
    bool for_all = false;  // Every node needs the full list.
    std::set<sched::NodeName> new_nodes;
    std::set<sched::ReplicaId> moved;
  };

  void note(const sched::Object* before, const sched::Object* after);
  void note_all(const std::vector<sched::Change>& changes, const sched::Scheduler& scheduler);
  void note_node(const sched::Node& node);
  void count(const sched::Pod& pod, std::int32_t sign);
  [[nodiscard]] sched::MemberAddress address_at(const Place& place) const;
  [[nodiscard]] sched::PeerList whole(sched::Serial job, const JobPeers& peers) const;

  KeyOf key_of_;
  std::map<sched::NodeName, sched::IpAddress> addresses_;
  std::map<sched::Serial, JobPeers> jobs_;  // Only those with pods on nodes.
  std::map<sched::Serial, Unpublished> unpublished_;
};

}  // namespace picket::agent
