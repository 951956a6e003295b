#pragma once

#include <map>

#include "agent/http/limits.h"
#include "agent/http/message.h"
#include "agent/net/pending_handshakes.h"
#include "agent/protocol/service.h"

// Authenticates callers, and limits how many connections each may hold.
namespace picket::agent {

class ConnectionLimiter {
 public:
  using Slot = std::shared_ptr<void>;  // Counts until its last copy is destroyed. It may outlive the limiter.

  explicit ConnectionLimiter(const HttpLimits& limits) : limits_(limits) {}

  // User 0 stands for any admin.
  sched::Verdict<Slot> take(sched::UserId user);

 private:
  HttpLimits limits_;
  Slot all_ = std::make_shared<char>();
  Slot non_admins_ = std::make_shared<char>();
  std::map<sched::UserId, Slot> by_user_;
};

// The connecting user, from SO_PEERCRED. Returns nothing for an admin: root, or the agent's own user.
sched::Author user_on_socket(int fd);

Authenticator socket_authenticator(Service& service, sched::Author user, ConnectionLimiter::Slot slot);
// Once the connection has shown a valid credential, it moves from the pending handshakes to a slot of
// `limiter`.
Authenticator https_authenticator(Service& service, ConnectionLimiter& limiter,
                                  std::shared_ptr<PendingHandshakes::Slot> handshake);

}  // namespace picket::agent
