#pragma once

#include "sched/model/descriptor.h"
#include "sched/model/values/reference.h"

// Both of Kubernetes' lists of a Service's pods. Only the Service's controller writes them.
namespace picket::sched {

inline constexpr const char* kServiceNameLabel = "kubernetes.io/service-name";

struct EndpointPort {
  std::string name;  // That of the Service's port.
  Port port;
  Protocol protocol = Protocol::kTcp;
  std::string app_protocol;
  Unread unread;

  bool operator==(const EndpointPort&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "port", self.port);
    visit(3, "protocol", self.protocol);
    visit(4, "appProtocol", self.app_protocol);
  }
};

struct EndpointAddress {
  IpAddress ip;
  std::string hostname;
  NodeName node;
  ObjectReference pod;
  bool on_node_network = false;
  // The pod was ready when its node fell silent. It gets traffic only while no pod is ready, since a node
  // whose agent is down still serves.
  bool last_resort = false;
  Unread unread;

  bool operator==(const EndpointAddress&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "ip", self.ip);
    visit(2, "hostname", self.hostname);
    visit(3, "nodeName", self.node);
    visit(4, "targetRef", self.pod);
    visit.internal(5, self.on_node_network);
    visit.internal(6, self.last_resort);
  }
};

// The pods on which a Service's ports have the same numbers.
struct EndpointSubset {
  std::vector<EndpointAddress> ready;
  std::vector<EndpointAddress> unready;
  std::vector<EndpointPort> ports;
  Unread unread;

  bool operator==(const EndpointSubset&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "addresses", self.ready);
    visit(2, "notReadyAddresses", self.unready);
    visit(3, "ports", self.ports);
  }
};

struct Endpoints {
  Metadata metadata;
  std::vector<EndpointSubset> subsets;
  Unread unread;

  bool operator==(const Endpoints&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "subsets", self.subsets);
  }
};

struct EndpointConditions {
  bool ready = false;
  bool serving = false;
  bool terminating = false;
  Unread unread;

  bool operator==(const EndpointConditions&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "ready", self.ready);
    visit(2, "serving", self.serving);
    visit(3, "terminating", self.terminating);
  }
};

struct SliceEndpoint {
  std::vector<IpAddress> addresses;
  EndpointConditions conditions;
  std::string hostname;
  NodeName node;
  ObjectReference pod;
  Unread unread;

  bool operator==(const SliceEndpoint&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "addresses", self.addresses);
    visit(2, "conditions", self.conditions);
    visit(3, "hostname", self.hostname);
    visit(4, "nodeName", self.node);
    visit(5, "targetRef", self.pod);
  }
};

struct EndpointSlice {
  Metadata metadata;
  std::string address_type;
  std::vector<SliceEndpoint> endpoints;
  std::vector<EndpointPort> ports;
  Unread unread;

  bool operator==(const EndpointSlice&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "addressType", self.address_type);
    visit(3, "endpoints", self.endpoints);
    visit(4, "ports", self.ports);
  }
};

template <>
inline constexpr Kind kKindOf<Endpoints> = Kind{25};
template <>
inline constexpr Kind kKindOf<EndpointSlice> = Kind{26};

template <>
struct Registration<kKindOf<Endpoints>> {
  using Type = Endpoints;
  static const Descriptor& descriptor();
};

template <>
struct Registration<kKindOf<EndpointSlice>> {
  using Type = EndpointSlice;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
