#pragma once

#include "agent/cluster/forwarder.h"
#include "agent/daemon/peer_directory.h"

namespace picket::agent {

// The requests that must work while the mesh has no leader: backups, the recovery of a lost quorum, and the
// identity check of a starting agent.
class RecoveryRequests {
 public:
  RecoveryRequests(EventLoop& loop, Storage& storage, const LeaderSession& session, Forwarder& forwarder,
                   const PeerDirectory& peers, MemberId self)
      : loop_(loop),
        storage_(storage),
        session_(session),
        forwarder_(forwarder),
        peers_(peers),
        self_(self) {}

  void serve(const GetBackup& request, OnReply<GetBackup> done);
  void serve(const Recover& request, OnReply<Recover> done);
  void serve(CheckIdentity request, OnReply<CheckIdentity> done);

 private:
  [[nodiscard]] bool has_replica() const;

  EventLoop& loop_;
  Storage& storage_;
  const LeaderSession& session_;
  Forwarder& forwarder_;
  const PeerDirectory& peers_;
  const MemberId self_;
};

}  // namespace picket::agent
