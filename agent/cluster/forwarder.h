#pragma once

#include <functional>
#include <map>
#include <set>

#include "agent/cluster/leader_session.h"

namespace picket::agent {

// Sends callers' requests to the leader, and again after each change of leader, until each is answered or
// times out.
class Forwarder final : public RequestHandler {
 public:
  // Answers a StaleRequest that found no leader in time.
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
