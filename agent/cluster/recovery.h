#pragma once

#include <string>
#include <vector>

#include "agent/cluster/records.h"
#include "store/replica.h"

// Restarting from a copy of the records that may lack the newest writes: a backup, or the last surviving
// replica.
namespace picket::agent {

// Revisions that were given to writes which are now lost must not be given out again.
Counters skip_lost_revisions(Counters counters);

struct RecoveryPlan {
  store::Batch changes;  // Removes the other voters.
  std::string report;    // For the operator: what is kept, what may be lost, and who is locked out.
};
Result<RecoveryPlan> plan_recovery(MemberId self, const store::RecordScan& records,
                                   const std::vector<store::RaftMember>& raft_members);

}  // namespace picket::agent
