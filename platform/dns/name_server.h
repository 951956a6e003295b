#pragma once

#include "platform/dns/protocol.h"
#include "platform/linux/file.h"

namespace picket::platform {

struct NameServerSockets {
  Fd control;  // Listens for the agent.
  Fd udp;
  Fd tcp;

  [[nodiscard]] NameServerPorts ports() const;
};

// The main function of the process that answers pods' DNS queries, with or without an agent. It knows the
// names of Services, and passes every other query to the node's resolver. All signals must be blocked.
void run_name_server(NameServerSockets sockets);

}  // namespace picket::platform
