#pragma once

#include <map>
#include <set>

#include "agent/protocol/member.h"
#include "agent/protocol/mesh_requests.h"
#include "sched/model/values/refusal.h"
#include "sched/plugins/peer_list.h"
#include "store/records.h"

namespace picket::agent {

// The leader's list of members, and the door by which they come and go.
class Members {
 public:
  Members(Authority authority, std::map<MemberId, Member> members, std::map<MemberId, Member> former = {});

  [[nodiscard]] const std::map<MemberId, Member>& all() const { return members_; }
  [[nodiscard]] const Member* find(MemberId id) const;
  [[nodiscard]] const Member* find(const sched::NodeName& name) const;
  // The one that has this key, or had it before it lost a database.
  [[nodiscard]] const Member* find(const Fingerprint& key) const;
  [[nodiscard]] KnownPeers known_peers(const std::vector<store::RaftMember>& raft_members) const;

  // The default join token. It points at `asker`, or at `leader` if the asker accepts no connections.
  [[nodiscard]] sched::Verdict<JoinToken> token(MemberId asker, MemberId leader) const;
  // Joining again with the same key is harmless, so a welcome that is lost can be asked for again.
  sched::Verdict<Certificate> admit(const Join& join, bool has_issued_token = false);
  // For a member that has lost its database: its new key takes the place of the one that it proved.
  sched::Verdict<Certificate> readmit(const Join& join);
  [[nodiscard]] const Authority& authority() const { return authority_; }
  void change_secret(JoinSecret secret);
  void move(MemberId id, const std::optional<Address>& address);
  void note_start(MemberId id, const Incarnation& incarnation);
  [[nodiscard]] sched::SshKeyPair ssh_key(const sched::Uid& job) const;

  // Its name is free at once, but it is found by its id until the removal is committed.
  void remove(MemberId id);
  [[nodiscard]] const std::set<MemberId>& leaving() const { return leaving_; }
  [[nodiscard]] bool is_removed(MemberId id) const { return leaving_.contains(id) || former_.contains(id); }

  void take_changes(store::Batch& batch);
  // For when those changes are committed: the members that they removed.
  std::vector<Member> take_removed();

 private:
  Authority authority_;
  bool authority_changed_ = false;
  std::map<MemberId, Member> members_;
  std::map<MemberId, Member> former_;
  std::set<MemberId> changed_;
  std::set<MemberId> leaving_;
  std::vector<MemberId> leaving_in_batch_;
};

}  // namespace picket::agent
