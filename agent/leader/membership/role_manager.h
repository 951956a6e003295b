#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/cluster/storage.h"
#include "agent/leader/membership/disk_pressure.h"
#include "agent/leader/membership/identity_checks.h"
#include "agent/leader/membership/members.h"
#include "agent/leader/membership/node_states.h"
#include "agent/leader/membership/raft_roles.h"
#include "agent/leader/nodes/sessions.h"

namespace picket::agent {

// Moves Raft's configuration towards what plan_roles() wants, transfers the leadership when the leader must
// go, and tells the nodes who holds a replica.
class RoleManager {
 public:
  struct Dependencies {
    EventLoop& loop;
    Storage& storage;
    const Members& members;
    Sessions& sessions;
    const IdentityChecks& identity_checks;  // Its warnings go to the nodes with the membership.
    MemberId self;
    Work on_hand_over;
  };

  explicit RoleManager(Dependencies dependencies);

  // Takes the next step of the plan, if there is one.
  void reconcile();
  // Whether committed changes affect any node's fitness for a role.
  bool note(const std::vector<sched::Change>& changes) { return node_states_.note(changes); }
  // Whether a state of this size changes which members have the memory to become voters.
  bool note_state_size(ByteCount size);
  // Whether Raft's configuration differs from that at the last call. It logs each new role.
  bool note_configuration();
  void note_disk(const Member& member, const std::string& shortage) { disks_.note(member, shortage); }
  // A leader whose disk is full hands over to a voter with room. Returns why no new work can be stored, or
  // "".
  std::string review_disks();

  // False if no other voter can take over.
  bool hand_over();
  // Raft refuses writes meanwhile.
  [[nodiscard]] bool handing_over() const;

  [[nodiscard]] MemberHealth member_health() const;
  // Those of redundancy_warnings() are not among them.
  [[nodiscard]] std::vector<std::string> member_warnings() const;
  [[nodiscard]] KnownPeers known_peers() const { return members_.known_peers(raft_members()); }
  // As last sent to the nodes.
  [[nodiscard]] const MembershipStatus& status() const { return status_; }

 private:
  [[nodiscard]] const std::vector<store::RaftMember>& raft_members() const {
    return storage_.view().raft_members;
  }
  [[nodiscard]] std::vector<std::string> warnings() const;
  void log_role_changes(const std::vector<store::RaftMember>& before) const;
  void hand_over_to(MemberId voter);

  EventLoop& loop_;
  Storage& storage_;
  const Members& members_;
  Sessions& sessions_;
  const IdentityChecks& identity_checks_;
  const MemberId self_;
  Work on_hand_over_;
  NodeStates node_states_;
  DiskPressure disks_;
  std::set<MemberId> short_of_memory_;  // Of those that are not voters.
  MembershipStatus status_;
  std::vector<store::RaftMember> noted_configuration_;
  std::optional<Instant> handed_over_at_;
};

}  // namespace picket::agent
