#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "store/raft.pb.h"
#include "store/replica.h"
#include "tests/store/disk.h"

namespace picket::store {

constexpr MemberId kA{1};
constexpr MemberId kB{2};
constexpr MemberId kC{3};
constexpr MemberId kD{4};
constexpr Duration kHeartbeat = ReplicaOptions().heartbeat;
constexpr Duration kTimeout = ReplicaOptions().election_timeout;

struct Packet {
  MemberId from;
  MemberId to;
  pb::Message message;
};

// Real replicas and databases, on a clock and a network that the test owns. A founds the group.
class Group {
 public:
  // Members 1 to `size` start, and the first `voters` of them are seated.
  explicit Group(unsigned size, unsigned voters, const ReplicaOptions& options = {});

  Replica& operator[](MemberId member) { return *members_.at(member).replica; }
  View view(MemberId member) { return (*this)[member].view(); }
  std::vector<Record> records(MemberId member) {
    return must(store::collect(members_.at(member).database->records()));
  }
  bool must_reopen(MemberId member) { return members_.at(member).database->fatal_fault().has_value(); }
  bool holds(MemberId member, const std::string& name);
  const std::string& dir(MemberId member) { return members_.at(member).dir.path(); }
  MemberId leader();  // The member that serves in the highest term, if any does.

  void restart(MemberId member, const std::string& from_copy = "");
  Index propose(MemberId leader, const Batch& batch);
  // These two return once the leader has applied the entry.
  void write(MemberId leader, const Batch& batch);
  void raft_member(MemberId leader, MemberId member, std::optional<Role> role);

  // Hands one member a message, and returns its replies, which go no further.
  std::vector<Packet> tell(MemberId from, MemberId to, const pb::Message& message);
  std::vector<Packet> take_sent();
  void tick();
  void deliver();  // Until the network is quiet. No time passes.
  void run_for(Duration duration);
  // Gives up, and returns false, after half a minute of the group's time.
  bool run_until(const std::function<bool()>& done);

  Instant now{Duration(1'000'000)};
  std::set<MemberId> cut_off;
  std::function<bool(const Packet&)> loses;  // Sees each packet between members that are not cut off.

 private:
  struct Member {
    ScratchDir dir;
    std::unique_ptr<Database> database;
    std::unique_ptr<Replica> replica;
  };

  void take_sent(MemberId from, std::vector<Packet>& into);

  ReplicaOptions options_;
  std::map<MemberId, Member> members_;
};

pb::Message append_result(Term term, Index rejected, Index last);
pb::Message vote_request(Term term, Index last_index, Term last_term);
pb::Message heartbeat(Term term, Index previous_index, Term previous_term);

// "1v 2v 3s": voters and standbys.
std::string raft_members_of(const View& view);

}  // namespace picket::store
