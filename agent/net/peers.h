#pragma once

#include <map>
#include <memory>

#include "agent/cluster/event_loop.h"
#include "agent/net/tls.h"
#include "agent/protocol/frames.h"

namespace picket::agent {

// The real Network: a connection to each member that there is something to say to, dialled on demand.
class Peers final : public Network {
 public:
  struct Handlers {
    std::function<void(MemberId, std::string_view)> on_frame;
    std::function<void(MemberId)> on_progress;  // With a long frame.
    std::function<void(MemberId)> on_disconnect;
    std::function<void(Request, OnAnyReply)> on_non_member;  // A Join or a CheckIdentity.
    // This node, unless it was given its host. The port is 0 if it does not listen.
    std::function<void(const Address&)> on_moved;
  };

  // With no Tls it reaches nobody, which is all that a lone agent needs.
  Peers(EventLoop& loop, std::unique_ptr<Tls> tls, Location location, Handlers handlers);

  // Returns the address that peers are told to dial.
  Result<Address> listen(const Address& address, const std::optional<Address>& advertise);
  void locate(MemberId member, const Address& address) override;
  void send(MemberId to, std::string frame) override;
  // An address at which some member is said to be.
  void add_seed(const Address& address) { seeds_.push_back({address}); }
  void send_to_seeds(const std::string& frame) override;
  void cut(MemberId member) override;

 private:
  struct Route {
    std::optional<Address> address;
    std::shared_ptr<Connection> connection;  // The newest, of those that either side dialled.
    Instant dial_after;
    std::string last_fault;
    Location location;  // Of the agent that was last heard.
    Instant heard_at;
  };
  struct Link;
  struct SeedPeer {
    Address address;
    std::weak_ptr<Link> link;
    int dials = 0;  // Since a member last answered there.
  };

  std::string hello();
  std::shared_ptr<Link> watch(const std::shared_ptr<Connection>& connection, MemberId dialled);
  void opened(Link& link, const TlsPeer& caller);
  void received(Link& link, std::string_view frame);
  bool hear(Link& link);
  void answer_non_member(const Link& link, Hello hello);
  void closed(const Link& link, const Error& why);

  EventLoop& loop_;
  std::unique_ptr<Tls> tls_;
  const Location location_;
  Handlers handlers_;
  std::optional<Address> own_address_;
  std::optional<Address> bound_{{"0.0.0.0"}};  // Unless another is advertised.
  std::optional<Address> found_;               // Where that was last found to lead.
  std::map<MemberId, Route> routes_;
  std::vector<SeedPeer> seeds_;
};

}  // namespace picket::agent
