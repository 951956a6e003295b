#pragma once

#include <map>
#include <vector>

#include "agent/leader/membership/raft_roles.h"
#include "agent/protocol/request.h"
#include "sched/model/values/refusal.h"

namespace picket::agent {

// The format of the mesh's records. The leader writes the old one until every member can hold the newest,
// since any member may come to lead, and would overlook the records that it cannot read.
class MeshFormat {
 public:
  struct Membership {
    const std::map<MemberId, Member>& members;
    const std::vector<MemberId>& attached;
    const std::vector<store::RaftMember>& raft_members;
    const MemberHealth& health;
  };

  explicit MeshFormat(store::Format stored) : format_(stored) {}

  [[nodiscard]] sched::StoreFormat current() const { return sched::StoreFormat(format_.value); }
  [[nodiscard]] bool is_newest() const { return format_ >= store::kNewestFormat; }
  // Takes on the newest format if every member can hold it and `has_room`. The next batch then has the move.
  void review(const Membership& membership, bool has_room);

  // Refuses a request that would create what the format cannot hold.
  [[nodiscard]] sched::Verdict<> check_request(const Request& request) const;
  // Refuses a patch that would give `current` a field that the format cannot hold.
  [[nodiscard]] sched::Verdict<> check_patch(const Patch& patch, const sched::Object& current) const;
  // Refuses a node that can hold no format past `newest`, if the mesh is past it.
  [[nodiscard]] sched::Verdict<> check_node(store::Format newest) const;

  // Takes a step's whole batch, with keys of the newest format, and puts it in the mesh's format.
  void finish_batch(store::Batch& batch);

 private:
  store::Format format_;
  bool changed_ = false;
  std::vector<sched::NodeName> not_upgraded_;
};

}  // namespace picket::agent
