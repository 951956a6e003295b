#pragma once

#include <string>
#include <vector>

#include "agent/cluster/records.h"
#include "store/replica.h"

// Restarting from a copy of the records that may lack the newest writes: a backup, or the last surviving
// replica.
namespace picket::agent {

// A backup has the objects and the revision counter. It has no key or member, so a mesh that is restored from
// it can never be mistaken for the original.
std::string backup_of(const std::vector<store::Record>& records);

// Revisions that were given to writes which are now lost must not be given out again.
Counters skip_lost_revisions(Counters counters);

struct RecoveryPlan {
  store::Batch changes;  // Removes the other voters.
  std::string report;    // For the operator: what is kept, what may be lost, and who is locked out.
};
Result<RecoveryPlan> plan_recovery(MemberId self, const std::vector<store::Record>& records,
                                   const std::vector<store::RaftMember>& raft_members);

}  // namespace picket::agent
