#pragma once

#include <map>

#include "agent/api/http.h"
#include "agent/api/server.h"
#include "agent/net/lobby.h"

// Finds out who is on a connection, and shares the connections out among them.
namespace picket::agent {

class HttpSeats {
 public:
  using Seat = std::shared_ptr<void>;  // Held for as long as it is kept, which may be longer than this lives.

  explicit HttpSeats(const HttpLimits& limits) : limits_(limits) {}

  // User 0 stands for any admin.
  sched::Verdict<Seat> take(sched::UserId user);

 private:
  HttpLimits limits_;
  Seat all_ = std::make_shared<char>();
  Seat guests_ = std::make_shared<char>();
  std::map<sched::UserId, Seat> by_guest_;
};

// As the kernel vouches for it. Nothing for root and the agent's own user.
sched::Author user_on_socket(int fd);

Doorman socket_doorman(Service& service, sched::Author user, HttpSeats::Seat seat);
// The connection gives up its place for a seat once it has shown a credential.
Doorman https_doorman(Service& service, HttpSeats& seats, std::shared_ptr<Lobby::Place> place);

}  // namespace picket::agent
