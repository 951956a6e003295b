#pragma once

#include <map>
#include <optional>
#include <vector>

#include "agent/protocol/frames.h"
#include "agent/protocol/member.h"
#include "platform/spec/pod.h"
#include "store/records.h"

// The records that the agent keeps in the store. A record of an unknown kind is left alone.
namespace picket::agent {

// The boot id in the record of a pod that a node took back from the leader, after losing its own records.
inline constexpr const char* kUnknownBoot = "unknown";

// A write that took effect, remembered so that a retry does not repeat it.
struct AppliedWrite {
  Sequence serial;
  sched::Ref ref;
  sched::Uid uid;
  Unread unread;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.serial);
    visit.internal(2, self.ref);
    visit.internal(3, self.uid);
  }
};

// The applied writes that one member may still retry: no more than it has in flight.
struct AppliedWrites {
  MemberId member;
  RunId run;
  Sequence oldest_write;
  std::vector<AppliedWrite> writes;
  Unread unread;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.member);
    visit.internal(2, self.run);
    visit.internal(3, self.oldest_write);
    visit.internal(4, self.writes);
  }
};

struct Counters {
  sched::Revision revision;
  Unread unread;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.revision); }
};

// All but the scheduler's objects.
struct ReplicatedState {
  std::vector<sched::Event> events;
  Counters counters;
  Authority authority;
  std::map<MemberId, Member> members;
  std::map<MemberId, AppliedWrites> outcomes;
  std::map<MemberId, Member> former_members;
  std::vector<Credential> credentials;
  store::Format format = store::kFirstFormat;
};

// A pod that this node has started, or is about to.
struct PodRecord {
  sched::Assignment assignment;
  platform::BootId started_in;
  // These four are set together, once the pod's outcome is decided.
  std::vector<sched::ContainerStatus> result;
  std::vector<sched::ContainerStatus> init_result;
  bool deadline_exceeded = false;
  std::string evicted;
  Unread unread;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.assignment);
    visit.internal(2, self.started_in);
    visit.internal(3, self.result);
    visit.internal(4, self.init_result);
    visit.internal(5, self.deadline_exceeded);
    visit.internal(30, self.evicted);
  }
};

// The newest term in which this node took assignments. It never takes any from a leader of an older term.
struct Fence {
  Term term;
  Unread unread;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.term); }
};

struct LastStart {
  Incarnation incarnation;
  bool refused = false;  // Another machine has this node's identity, so no agent may serve from this disk.
  Unread unread;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.incarnation);
    visit.internal(2, self.refused);
  }
};

struct LocalState {
  std::optional<Identity> identity;
  KnownPeers known_peers;
  Fence fence;
  std::vector<PodRecord> tasks;
  std::vector<sched::PeerList> peer_lists;
  LastStart last_start;
  NetworkNews network;
};

// Nothing unless the record holds an object for the scheduler.
Result<std::optional<sched::Object>> read_object(const store::Record& record);
// The object that a search for this key must have found.
Result<sched::Object> stored_object(const store::Key& key, const Result<std::optional<store::Record>>& found);
// For any other record.
Result<> add_record(const store::Record& record, ReplicatedState& state);
// Gives each of the scheduler's objects to `on_object`, and returns the rest.
Result<ReplicatedState> read_replicated(
    const store::RecordScan& records,
    const std::function<void(sched::Object)>& on_object = [](const auto&) {});
Result<LocalState> read_local(const std::vector<store::Record>& records);

// Whether the record holds this mesh's keys or members. All others go into a backup, even those of a kind
// that only a newer release knows.
bool is_membership_record(const store::Key& key);

// In the newest format.
store::Key key_of(const sched::Object& object);
store::Key key_of(sched::Kind kind, const sched::Uid& uid);
store::Key key_of(const CredentialId& credential);
store::Key key_of(const sched::PlacementId& task);
store::Key key_of(const sched::PeerList& peer_list);
store::Key key_of(const sched::ServiceRoutes& service);

store::Record record_of(const sched::Object& object);
store::Record record_of(const Credential& credential);
store::Record record_of(const Counters& counters);
store::Record record_of(const Authority& authority);
store::Record record_of(const Member& member);
store::Record record_of(const AppliedWrites& outcomes);
store::Record record_of(const Identity& identity);
store::Record record_of(const KnownPeers& known_peers);
store::Record record_of(const Fence& fence);
store::Record record_of(const LastStart& start);
store::Record record_of(const sched::PeerList& peer_list);
store::Record record_of(const PodRecord& task);
store::Record record_of(const sched::MeshNetwork& network);
store::Record record_of(const sched::ServiceRoutes& service);

// Replaces a member's records with one that keeps the member out for good.
void add_removal(const Member& member, store::Batch& batch);

}  // namespace picket::agent
