#include "agent/daemon/recovery_requests.h"

#include "agent/cluster/keys.h"
#include "base/log.h"

namespace picket::agent {

bool RecoveryRequests::has_replica() const {
  return !peers_.is_worker(self_) && !storage_.view().raft_members.empty();
}

// With no leader, this node's own copy is better than none.
void RecoveryRequests::serve(const GetBackup& request, OnReply<GetBackup> done) {
  if (storage_.backups().has(request.id)) return storage_.backups().serve(request, std::move(done));
  forwarder_.ask(request, [this, request, done = std::move(done)](Reply<GetBackup> reply) {
    if (reply || reply.error().reason != sched::Reason::kServiceUnavailable || !has_replica() || request.id)
      return done(std::move(reply));
    storage_.backups().serve(request, [done](Reply<GetBackup> own) {
      own.stale = own.has_value();
      done(std::move(own));
    });
  });
}

void RecoveryRequests::serve(const Recover& request, OnReply<Recover> done) {
  // A reply is stale only after long enough for an election.
  forwarder_.ask(GetOverview{}, [this, request, done = std::move(done)](const Reply<GetOverview>& overview) {
    const auto conflict = [&](std::string why) {
      done(sched::refuse(sched::Reason::kConflict, std::move(why)));
    };
    if (!overview) return done(fail(overview.error()));
    if (!overview.stale || !session_.seeking_since())
      return conflict("the mesh has a leader, so there is nothing to recover");
    if (!has_replica()) {
      return conflict(
          "this node is a worker, with no copy of the mesh's state: recover on a voter or a "
          "standby, or else restore a backup");
    }
    storage_.recover(request.dry_run, [request, done](Result<std::string> report) {
      if (!report) return done(sched::refuse(sched::Reason::kConflict, report.error().message));
      if (!request.dry_run) log::warning("recovered the mesh from this node's copy");
      done(RecoverResponse{std::move(*report)});
    });
  });
}

// The asker's start waits for the reply, so this does not wait for an election.
void RecoveryRequests::serve(CheckIdentity request, OnReply<CheckIdentity> done) {
  if (!session_.seeking_since()) return forwarder_.ask(std::move(request), std::move(done));
  const bool is_own = fingerprint_of(request.key).map(member_id_of) == self_;
  if (is_own && request.refused) log::warning("a machine with a copy of this node's disk was refused");
  loop_.post([is_own, done = std::move(done)] {
    if (is_own) return done(IdentityResponse{IdentityState::kInUse});
    done(sched::refuse(sched::Reason::kServiceUnavailable, "the mesh has no leader"));
  });
}

}  // namespace picket::agent
