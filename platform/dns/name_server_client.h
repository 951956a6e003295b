#pragma once

#include <functional>
#include <map>
#include <string>

#include "platform/dns/name_server.h"
#include "platform/linux/event_loop.h"

namespace picket::platform {

using SpawnNameServer = std::function<Result<>(const NameServerSockets&)>;

// The agent's side of its name server.
class NameServerClient {
 public:
  // The server's control socket is in `directory`.
  NameServerClient(EventLoop& loop, std::string directory, SpawnNameServer spawn,
                   std::function<void()> on_lost)
      : loop_(loop),
        directory_(std::move(directory)),
        spawn_(std::move(spawn)),
        on_lost_(std::move(on_lost)) {}

  void take(const std::vector<ServiceNames>& changes);
  // Finds or starts the server at this address, and sends it the names that it lacks.
  Result<NameServerPorts> sync(Ipv4 address);
  // Also one that an earlier agent started.
  void stop();

 private:
  Result<> adopt();
  Result<> start(Ipv4 address);
  Result<> send(const NameServerCommand& command);
  void disconnect();

  EventLoop& loop_;
  const std::string directory_;
  const SpawnNameServer spawn_;
  const std::function<void()> on_lost_;
  std::map<std::string, ServiceNames> names_;
  std::map<std::string, ServiceNames> unsent_;
  Fd connection_;
  NameServerPorts ports_;
};

}  // namespace picket::platform
