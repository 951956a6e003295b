#pragma once

#include <functional>
#include <map>
#include <set>

#include "agent/cluster/leader_session.h"

namespace picket::agent {

// Carries callers' requests to whoever leads, again after each change of leader, until they are answered or
// their time is up.
class Forwarder final : public RequestHandler {
 public:
  // Answers a request that found no leader, or refuses it.
  using Fallback = std::function<void(Request, OnAnyReply)>;

  Forwarder(EventLoop& loop, LeaderSession& leader_session, Fallback fallback);

  void ask_any(Request request, OnAnyReply done) override;
  void resend();
  void receive(ForwardedReply answer);

 private:
  struct Pending {
    Request request;
    OnAnyReply done;
    Instant asked_at;
    bool sent = false;
  };

  void send(Sequence serial, Pending& pending);
  [[nodiscard]] Instant deadline_of(const Pending& pending) const;
  Pending take(Sequence serial);
  void expire();

  EventLoop& loop_;
  LeaderSession& leader_session_;
  Fallback fallback_;
  std::unique_ptr<Timer> timer_;
  const RunId run_;
  Sequence last_serial_;
  std::map<Sequence, Pending> pending_;
  std::set<Sequence> writes_;
};

}  // namespace picket::agent
