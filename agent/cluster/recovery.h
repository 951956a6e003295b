#pragma once

#include <string>
#include <vector>

#include "agent/cluster/records.h"
#include "store/replica.h"

// Going on from a copy of the records that may lack the newest writes: a backup, or a last survivor's.
namespace picket::agent {

// The objects and the counter of their versions. No key or member is in it, so a mesh that is restored from
// it can never be taken for the original.
std::string backup_of(const std::vector<store::Record>& records);

// Versions that went to writes which are now lost must not be given out again.
Counters skip_lost_revisions(Counters counters);

struct RecoveryPlan {
  store::Batch changes;  // They remove the other voters.
  std::string report;    // For the operator: what is kept, what may be lost, and who is locked out.
};
Result<RecoveryPlan> plan_recovery(MemberId self, const std::vector<store::Record>& records,
                                   const std::vector<store::RaftMember>& raft_members);

}  // namespace picket::agent
