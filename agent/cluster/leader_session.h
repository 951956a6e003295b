#pragma once

#include <functional>
#include <map>
#include <optional>

#include "agent/cluster/event_loop.h"
#include "agent/protocol/frames.h"

namespace picket::agent {

// A node's end of its session with the leader: finds the leader, attaches, and starts over when the leader
// goes quiet.
class LeaderSession {
 public:
  struct Hooks {
    SendFrame send;
    std::function<std::optional<Address>()> own_address;
    std::function<Attach()> snapshot;
    Work on_attached;
    std::function<void(ToNode::Body)> on_message;
  };

  LeaderSession(EventLoop& loop, Network& network, MemberId self, Term fence, Duration heartbeat,
                Hooks hooks);

  void learn(const KnownPeers& known_peers);
  void receive(MemberId from, const LeaderQuery& query);
  void receive(MemberId from, const LeaderNotice& notice);
  void receive(MemberId from, ToNode frame);
  void receive(MemberId from, const Detach& detach);
  void hear_from(MemberId member);
  // The connection to a member broke, or this member itself stopped leading.
  void lost(MemberId member);
  // Ends any session, so that the next one sends the leader this node's full state again.
  void start_over();

  // Dropped while there is no session.
  void send(ToLeader::Body body);

  [[nodiscard]] Term term() const { return term_; }
  [[nodiscard]] std::optional<LeaderNotice> leader() const;
  // The newest format that the leader of the latest session can hold.
  [[nodiscard]] store::Format leader_format() const { return leader_format_; }
  // Since when the node has been looking for a leader. Nothing while it is attached.
  [[nodiscard]] std::optional<Instant> seeking_since() const;

 private:
  struct Session {
    MemberId leader;
    SessionId id;
    Sequence sent;
    Sequence received;
    Instant heard_at;
    bool answered = true;  // Since the last heartbeat.
  };

  void attach(const LeaderNotice& invitation);
  void detach();
  void locate(MemberId replica, const Address& address);
  [[nodiscard]] bool seen_lately(MemberId replica) const;
  void seek();
  void tick();

  EventLoop& loop_;
  Network& network_;
  const MemberId self_;
  const Duration heartbeat_;
  Hooks hooks_;
  std::unique_ptr<Timer> timer_;
  std::map<MemberId, Address> replicas_;
  std::map<MemberId, Instant> seen_at_;  // When each replica last told its own address.
  Term term_;
  store::Format leader_format_;
  std::optional<Session> session_;
  Instant detached_at_;
};

}  // namespace picket::agent
