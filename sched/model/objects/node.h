#pragma once

#include "sched/model/objects/node_image.h"
#include "sched/model/pod/affinity.h"
#include "sched/model/pod/pod.h"
#include "sched/model/values/metadata.h"
#include "sched/model/values/resources.h"

namespace picket::sched {

// Where the mesh's pods and Services get their addresses. The defaults are those of kubeadm with flannel.
struct MeshSubnets {
  Subnet pods{Ipv4::of(10, 244, 0, 0), 16};
  Subnet services{Ipv4::of(10, 96, 0, 0), 16};
  Unread unread;

  bool operator==(const MeshSubnets&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.pods);
    visit.internal(2, self.services);
  }
};

// A node gets the pods' subnet in pieces of this size.
inline constexpr std::uint8_t kNodeSubnetPrefix = 24;

struct NodeAddress {
  std::string type;
  IpAddress address;
  Unread unread;

  bool operator==(const NodeAddress&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "type", self.type);
    visit(2, "address", self.address);
  }
};

struct NodeSystem {
  std::string kernel;
  std::string distribution;
  std::string runtime;
  std::string agent_version;
  std::string operating_system;
  std::string architecture;
  std::string machine_id;  // These four are always empty. Kubernetes requires the fields.
  std::string system_uuid;
  std::string boot_id;
  std::string proxy_version;
  Unread unread;

  bool operator==(const NodeSystem&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "kernelVersion", self.kernel);
    visit(2, "osImage", self.distribution);
    visit(3, "containerRuntimeVersion", self.runtime);
    visit(4, "kubeletVersion", self.agent_version);
    visit(5, "operatingSystem", self.operating_system);
    visit(6, "architecture", self.architecture);
    visit(7, "machineID", self.machine_id);
    visit(8, "systemUUID", self.system_uuid);
    visit(9, "bootID", self.boot_id);
    visit(10, "kubeProxyVersion", self.proxy_version);
  }
};

// What an agent says about its own node.
struct NodeFacts {
  NodeName name;
  Labels labels;
  ResourceList capacity;
  ResourceList allocatable;  // A node that lists no `pods` takes any number.
  std::vector<ImageName> host_images;
  std::vector<std::string> shortfalls;      // The guarantees that the node cannot enforce.
  std::vector<ContainerPort> ports_in_use;  // Ports held by programs that are not pods.
  IpAddress address;
  std::string disk_shortage;  // Empty unless the disk is too full for new pods: the message.
  bool rootless = false;      // The agent is not root, so it cannot run pods as a tenant's user.
  bool runs_images = false;
  std::string volume_directory;        // Where the node keeps the volumes of the default class.
  std::vector<NodeImage> images;       // Empty on a node that has no peers.
  std::optional<MeshSubnets> subnets;  // As its flags state them.
  std::string network_fault;           // Why it can give no pod a network. Empty if it can.
  Boxed<NodeSystem> system;
  Unread unread;

  bool operator==(const NodeFacts&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name);
    visit.internal(2, self.labels);
    visit.internal(3, self.capacity);
    visit.internal(4, self.allocatable);
    visit.internal(5, self.host_images);
    visit.internal(6, self.shortfalls);
    visit.internal(7, self.ports_in_use);
    visit.internal(15, self.address);
    visit.internal(30, self.disk_shortage);
    visit.internal(60, self.runs_images);
    visit.internal(25, self.rootless);
    visit.internal(50, self.volume_directory);
    visit.internal(70, self.images);
    visit.internal(71, self.subnets);
    visit.internal(72, self.network_fault);
    visit.internal(73, self.system);
  }
};

struct NodeSpec {
  std::optional<bool> unschedulable;
  std::vector<Taint> taints;
  std::string pod_cidr;  // These two show the status's subnets when the node is read.
  std::vector<std::string> pod_cidrs;
  Unread unread;

  bool operator==(const NodeSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "unschedulable", self.unschedulable);
    visit(2, "taints", self.taints);
    visit(3, "podCIDR", self.pod_cidr);
    visit(4, "podCIDRs", self.pod_cidrs);
    visit.skipped({"providerID"});
  }
};

struct NodeStatus {
  ResourceList capacity;
  ResourceList allocatable;
  std::vector<Condition> conditions;  // Only the Ready condition.
  std::vector<ImageName> host_images;
  std::vector<std::string> shortfalls;
  Labels own_labels;  // The labels that the node's agent set, and may remove again.
  std::vector<ContainerPort> ports_in_use;
  std::vector<NodeAddress> addresses;
  bool runs_images = false;
  bool rootless = false;
  std::string volume_directory;
  std::vector<NodeImage> images;       // Empty on a node that has no peers.
  std::optional<MeshSubnets> subnets;  // As its flags state them.
  std::string network_fault;           // Why it can give no pod a network. Empty if it can.
  std::vector<Subnet> pod_subnets;     // Its pieces of the pods' subnet.
  bool lacks_subnet = false;           // Other nodes have all the pieces.
  Boxed<NodeSystem> system;
  Unread unread;

  bool operator==(const NodeStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "capacity", self.capacity);
    visit(2, "allocatable", self.allocatable);
    visit(3, "conditions", self.conditions);
    visit(4, "hostImages", self.host_images);
    visit(5, "shortfalls", self.shortfalls);
    visit.internal(6, self.own_labels);
    visit.internal(7, self.ports_in_use);
    visit(15, "addresses", self.addresses);
    visit(60, "runsImages", self.runs_images);
    visit.internal(25, self.rootless);
    visit.internal(50, self.volume_directory);
    visit.internal(70, self.images);
    visit.internal(71, self.subnets);
    visit.internal(72, self.network_fault);
    visit.internal(73, self.pod_subnets);
    visit.internal(74, self.lacks_subnet);
    visit(75, "nodeInfo", self.system);
  }
};

using Node = Resource<NodeSpec, NodeStatus>;

inline IpAddress address_of(const Node& node) {
  return node.status.addresses.empty() ? IpAddress() : node.status.addresses.front().address;
}
inline std::string network_fault_of(const Node& node) {
  return node.status.lacks_subnet ? "other nodes have all of the pods' subnet; widen --pod-subnet"
                                  : node.status.network_fault;
}
inline bool is_ready(const Node& node) {
  return !node.status.conditions.empty() && node.status.conditions.front().status == "True";
}
// The node has been out of touch for so long that the state of its pods is unknown.
inline bool is_silent(const Node& node) {
  return node.status.conditions.empty() || node.status.conditions.front().status == "Unknown";
}

}  // namespace picket::sched
