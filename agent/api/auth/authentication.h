#pragma once

#include <map>

#include "agent/http/limits.h"
#include "agent/http/message.h"
#include "agent/net/pending_handshakes.h"
#include "agent/protocol/service.h"

// Finds out who is on a connection, and shares the connections out among them.
namespace picket::agent {

class ConnectionLimiter {
 public:
  using Slot = std::shared_ptr<void>;  // Held for as long as it is kept, which may be longer than this lives.

  explicit ConnectionLimiter(const HttpLimits& limits) : limits_(limits) {}

  // User 0 stands for any admin.
  sched::Verdict<Slot> take(sched::UserId user);

 private:
  HttpLimits limits_;
  Slot all_ = std::make_shared<char>();
  Slot non_admins_ = std::make_shared<char>();
  std::map<sched::UserId, Slot> by_user_;
};

// As the kernel vouches for it. Nothing for root and the agent's own user.
sched::Author user_on_socket(int fd);

Authenticator socket_authenticator(Service& service, sched::Author user, ConnectionLimiter::Slot slot);
// The connection gives up its place for a seat once it has shown a credential.
Authenticator https_authenticator(Service& service, ConnectionLimiter& limiter,
                                  std::shared_ptr<PendingHandshakes::Slot> place);

}  // namespace picket::agent
