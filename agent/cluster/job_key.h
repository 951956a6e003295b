#pragma once

#include "agent/protocol/member.h"
#include "sched/model/objects/peer_list.h"

namespace picket::agent {

// The job's Ed25519 key, derived from the cluster's key and the job's UID. So every leader derives the same
// key, no object stores it, and one job's key reveals nothing of another's.
sched::SshKeyPair ssh_key_of(const PrivateKey& cluster, const sched::Uid& job);

}  // namespace picket::agent
