#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "agent/protocol/member.h"
#include "agent/protocol/reply.h"
#include "sched/model/pod/assignment.h"
#include "sched/plugins/peer_list.h"

// What members say to each other.
//
// Each node keeps one session with the leader. It opens with the node's whole state (Attach) and the leader's
// whole state for it (AssignmentUpdate, complete); after that both send only changes. The frames of a session
// are numbered, and a gap ends it, so nothing needs acknowledging or resending: the next session starts from
// wholes again.
namespace picket::agent {

using SessionId = Number<struct SessionIdTag>;
using Sequence = Number<struct SequenceTag>;
using RunId = Number<struct RunIdTag>;  // Random for each start of an agent.

// It opens one session, so that an Attach which was held up cannot displace a later one.
using AttachNonce = Number<struct AttachNonceTag>;

struct RequestId {
  RunId run;
  Sequence serial;

  bool operator==(const RequestId&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.run);
    visit.internal(2, self.serial);
  }
};

struct Attach {
  Term term;
  sched::NodeFacts facts;
  std::optional<Address> address;
  std::vector<sched::Report> reports;
  AttachNonce nonce;
  Incarnation incarnation;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.term);
    visit.internal(2, self.facts);
    visit.internal(3, self.address);
    visit.internal(4, self.reports);
    visit.internal(10, self.nonce);
    visit.internal(11, self.incarnation);
  }
};

struct Heartbeat {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct ForwardedRequest {
  RequestId id;
  Sequence oldest_write;  // This run will never ask for an earlier write again.
  Request request;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.id);
    visit.internal(2, self.oldest_write);
    visit.internal(3, self.request);
  }
};

struct ForwardedReply {
  RequestId id;
  AnyReply reply;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.id);
    visit.internal(2, self.reply);
  }
};

// Only what is committed.
struct AssignmentUpdate {
  bool complete = false;  // Whatever is not listed is withdrawn.
  std::vector<sched::Assignment> assigned;
  std::vector<sched::TaskId> withdrawn;
  std::vector<sched::Config> configs;  // Those that `assigned` names, and that exist.
  std::vector<sched::PeerList> peer_lists;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.complete);
    visit.internal(2, self.assigned);
    visit.internal(3, self.withdrawn);
    visit.internal(4, self.configs);
    visit.internal(15, self.peer_lists);
  }
};

struct MembershipStatus {
  KnownPeers known_peers;
  bool settled = false;  // No replica is waiting to be added or promoted.
  std::vector<std::string> warnings;

  bool operator==(const MembershipStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.known_peers);
    visit.internal(2, self.settled);
    visit.internal(20, self.warnings);
  }
};

// A pod's output travels by way of the leader, the one member that every node can reach.
struct RelayedOutput {
  MemberId asker;
  RequestId id;
  ReadOutput read;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.asker);
    visit.internal(2, self.id);
    visit.internal(3, self.read);
  }
};

// It goes the same way, and is answered with a RelayedReply too.
struct RelayedUsage {
  MemberId asker;
  RequestId id;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.asker);
    visit.internal(2, self.id);
  }
};

// And so does this.
struct RelayedExec {
  MemberId asker;
  RequestId id;
  Exec exec;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.asker);
    visit.internal(2, self.id);
    visit.internal(3, self.exec);
  }
};

struct RelayedReply {
  MemberId asker;
  ForwardedReply reply;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.asker);
    visit.internal(2, self.reply);
  }
};

// Asks a node to look at its ports again. It answers with its facts, if they have changed.
struct CheckPorts {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

template <class... Bodies>
struct InSession {
  using Body = std::variant<Bodies..., Unrecognized>;

  SessionId session;
  Sequence sequence;
  Body body;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.session);
    visit.internal(2, self.sequence);
    visit.internal(3, self.body);
  }
};

using ToLeader =
    InSession<Attach, Heartbeat, sched::Report, ForwardedRequest, RelayedReply, sched::NodeFacts>;
using ToNode = InSession<AssignmentUpdate, Heartbeat, MembershipStatus, ForwardedReply, RelayedOutput,
                         CheckPorts, RelayedUsage, RelayedExec>;

struct Detach {
  SessionId session;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.session); }
};

// It also spreads addresses, which replicas that have moved need before they can elect anyone.
struct LeaderQuery {
  std::optional<Address> address;  // The asker's.
  std::vector<Contact> seen;       // Replicas that have just asked it the same.

  static void fields(auto& self, auto& visit) {
    visit.internal(35, self.address);
    visit.internal(36, self.seen);
  }
};

// From the leader itself it is an invitation to attach; from anyone else, a hint.
struct LeaderNotice {
  Term term;
  MemberId leader;
  std::optional<Address> address;
  AttachNonce nonce;  // With an invitation.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.term);
    visit.internal(2, self.leader);
    visit.internal(3, self.address);
    visit.internal(10, self.nonce);
  }
};

struct RaftFrame {
  std::string bytes;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.bytes); }
};

// A leader that has nothing to commit asks the voters whether it still leads, before it answers anyone.
struct LeaderCheck {
  Term term;
  Sequence round;
  bool answer = false;  // From a voter that is still in that term.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.term);
    visit.internal(2, self.round);
    visit.internal(3, self.answer);
  }
};

// The only answer that a removed member gets, from any other.
struct RemovalNotice {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The only answer to an agent that connects while another machine with the same key is connected.
struct IdentityInUse {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

using Frame = std::variant<RaftFrame, LeaderQuery, LeaderNotice, ToLeader, ToNode, Detach, LeaderCheck,
                           RemovalNotice, IdentityInUse, Unrecognized>;
using SendFrame = std::function<void(MemberId, Frame)>;

// The first thing on a connection, from each side. A stranger's carries its request, and the one that
// answers it carries the reply.
struct Hello {
  // New fields, frames and requests need no new version: an older agent passes over them, or refuses them.
  using Version = Number<struct VersionTag, std::uint32_t>;

  Version newest{1};  // Of the protocols that it speaks.
  Version oldest{1};
  std::optional<Address> address;
  std::optional<Join> join;
  std::optional<AnyReply> reply;
  std::optional<CheckIdentity> check;
  Location location;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.newest);
    visit.internal(2, self.address);
    visit.internal(3, self.join);
    visit.internal(4, self.reply);
    visit.internal(5, self.oldest);
    visit.internal(6, self.check);
    visit.internal(7, self.location);
  }
};

std::string encode_frame(const Frame& frame);
Result<Frame> decode_frame(std::string_view bytes);
std::string encode_hello(const Hello& hello);
// Fails if the two agents have no protocol in common.
Result<Hello> decode_hello(std::string_view bytes);

}  // namespace picket::agent
