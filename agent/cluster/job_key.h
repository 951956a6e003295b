#pragma once

#include "agent/protocol/member.h"
#include "sched/plugins/peer_list.h"

namespace picket::agent {

// An Ed25519 key, derived from the cluster's key and the job's UID. So every leader has the same one, no
// object holds it, and one job's tells nothing of another's.
sched::SshKeyPair ssh_key_of(const PrivateKey& cluster, const sched::Uid& job);

}  // namespace picket::agent
