#pragma once

#include <vector>

#include "platform/spec/network.h"

// What an agent and its name server send each other. The server outlives an upgrade of its agent, so fields
// are only ever added.
namespace picket::platform {

// From the server, to each agent that connects.
struct NameServerPorts {
  Ipv4 address;
  PortNumber udp;
  PortNumber tcp;

  bool operator==(const NameServerPorts&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.address);
    visit.internal(2, self.udp);
    visit.internal(3, self.tcp);
  }
};

// From the agent, in a file that comes with a packet.
struct NameServerCommand {
  bool complete = false;  // Names that are not listed are dropped.
  std::vector<ServiceNames> names;
  bool stop = false;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.complete);
    visit.internal(2, self.names);
    visit.internal(3, self.stop);
  }
};

}  // namespace picket::platform
