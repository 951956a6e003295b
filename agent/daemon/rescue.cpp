// The part of the agent that makes backups, recovers a lost quorum and answers copies of a disk.
#include "agent/cluster/keys.h"
#include "agent/cluster/recovery.h"
#include "agent/daemon/agent.h"
#include "base/log.h"

namespace picket::agent {

// The caller's start waits for the answer, so this does not wait for an election.
void Agent::check_identity(CheckIdentity check, OnReply done) {
  if (!leader_session_.seeking_since()) return forwarder_.ask(std::move(check), std::move(done));
  const bool is_own = fingerprint_of(check.key).map(member_id_of) == setup_.self;
  if (is_own && check.refused) log::warning("a machine with a copy of this node's disk was refused");
  loop_.post(std::bind_front(std::move(done),
                             is_own ? Reply{.identity = IdentityState::kInUse}
                                    : refused(sched::Reason::kServiceUnavailable, "the mesh has no leader")));
}

// With no leader, this node's own copy is better than none.
void Agent::back_up(OnReply done) {
  forwarder_.ask(GetBackup{}, [this, done = std::move(done)](Reply reply) {
    if (!reply.refusal || reply.refusal->reason != sched::Reason::kServiceUnavailable || is_worker() ||
        storage_.view().raft_members.empty()) {
      return done(std::move(reply));
    }
    storage_.back_up([done](Result<std::string> archive) {
      if (!archive) return done(refused(sched::Reason::kInternalError, archive.error().message));
      done({.stale = true, .document = std::move(*archive)});
    });
  });
}

void Agent::recover(const Recover& request, OnReply done) {
  // An answer is stale only after long enough for an election.
  forwarder_.ask(GetOverview{}, [this, request, done = std::move(done)](const Reply& overview) {
    if (overview.refusal) return done({.refusal = overview.refusal});
    if (!overview.stale || !leader_session_.seeking_since())
      return done(refused(sched::Reason::kConflict, "the mesh has a leader, so there is nothing to recover"));
    if (is_worker() || storage_.view().raft_members.empty()) {
      return done(refused(sched::Reason::kConflict,
                          "this node is a worker, with no copy of the mesh's state: recover on a voter or a "
                          "standby, or else restore a backup"));
    }
    storage_.recover(request.dry_run, [request, done](Result<std::string> report) {
      if (!report) return done(refused(sched::Reason::kConflict, report.error().message));
      if (!request.dry_run) log::warning("recovered the mesh from this node's copy");
      done({.document = std::move(*report)});
    });
  });
}

}  // namespace picket::agent
