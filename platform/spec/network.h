#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/ip.h"
#include "base/time.h"
#include "platform/spec/probes.h"

// What a node's pod network is to be.
namespace picket::platform {

// Both are link-local, so that no setting of a running pod depends on the mesh's subnets.
inline constexpr Ipv4 kPodGateway = Ipv4::of(169, 254, 1, 1);
inline constexpr Ipv4 kNameServer = Ipv4::of(169, 254, 20, 10);
inline constexpr PortNumber kTunnelPort{7421};
inline constexpr std::string_view kClusterDomain = "cluster.local";
// Every link that picket makes has a name that begins so, and then a letter for its kind.
inline constexpr std::string_view kLinkPrefix = "picket";

// The volume that holds a pod's network namespace.
constexpr const char* kNetworkVolume = ".net";

using Mtu = Number<struct MtuTag, std::uint32_t>;
using Sysctls = std::map<std::string, std::string>;

enum class Transport : std::uint8_t { kTcp, kUdp, kSctp };

struct HostPort {
  PortNumber number;
  Transport transport = Transport::kTcp;

  auto operator<=>(const HostPort&) const = default;
};

// A pod's own network.
struct PodNetwork {
  Ipv4 address;
  Sysctls sysctls;
};

struct NodeSubnets {
  Ipv4 address;                 // At which other nodes reach the node.
  std::vector<Subnet> subnets;  // Never empty.

  // The node's own address on the pod network.
  [[nodiscard]] Ipv4 gateway() const { return subnets.front().at(1); }
  bool operator==(const NodeSubnets&) const = default;
};

struct Topology {
  NodeSubnets own;
  std::vector<NodeSubnets> peers;
  Subnet services;

  bool operator==(const Topology&) const = default;
};

struct Backend {
  enum class Place : std::uint8_t { kLocalPod, kRemotePod, kLocalHost, kRemoteHost };

  Ipv4 address;
  PortNumber port;
  Place place = Place::kLocalPod;

  auto operator<=>(const Backend&) const = default;
};

struct Frontend {
  enum class Exposure : std::uint8_t {
    kMesh,         // At `address`, for pods and this node's programs.
    kAddress,      // At `address`, for anyone.
    kNodeAddress,  // The same, but only while that is one of this node's.
    kNode,         // At each of this node's addresses, for anyone.
  };

  Exposure exposure = Exposure::kMesh;
  Ipv4 address;
  HostPort port;

  auto operator<=>(const Frontend&) const = default;
};

// Where new connections to a frontend go.
struct Balancer {
  std::vector<Backend> backends;
  Duration affinity{0};         // For how long a client keeps its backend.
  std::vector<Subnet> sources;  // The only clients that are let in, unless it is empty.

  bool operator==(const Balancer&) const = default;
};

// Keeps all but `admitted`, and the node itself, from opening connections to some of this node's pods.
struct Fence {
  std::vector<Ipv4> pods;
  std::vector<Ipv4> admitted;

  bool operator==(const Fence&) const = default;
};

struct NamedAddress {
  std::string host;  // One label. Empty for a Service's own address, which comes first.
  Ipv4 address;

  bool operator==(const NamedAddress&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.host);
    visit.internal(2, self.address);
  }
};

// The names under SERVICE.NAMESPACE.svc.cluster.local.
struct ServiceNames {
  std::string service;  // SERVICE.NAMESPACE
  std::vector<NamedAddress> addresses;
  std::string alias;                        // Of an ExternalName.
  std::map<std::string, PortNumber> ports;  // By "_name._tcp".

  [[nodiscard]] bool empty() const { return addresses.empty() && alias.empty(); }
  bool operator==(const ServiceNames&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.service);
    visit.internal(2, self.addresses);
    visit.internal(3, self.alias);
    visit.internal(4, self.ports);
  }
};

// Letters, digits, '-' and '.'. Of two groups that claim one frontend, the first by name has it.
using RuleGroupName = Name<struct RuleGroupNameTag>;

// The rules for one Service, one pod's host ports or one job.
struct RuleGroup {
  std::map<Frontend, Balancer> frontends;
  Fence fence;

  bool operator==(const RuleGroup&) const = default;
};

struct NetworkUpdate {
  std::optional<Topology> topology;           // Nothing while this node needs no pod network.
  std::map<RuleGroupName, RuleGroup> groups;  // Those that have changed. An empty one is removed.
  std::vector<ServiceNames> names;            // The same.
};

}  // namespace picket::platform
