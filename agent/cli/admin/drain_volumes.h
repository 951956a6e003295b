#pragma once

#include "agent/cli/common/client.h"

// What `drain` and `leave` do about the data on a node.
namespace picket::agent {

// Says which data stays behind on a node that is being drained.
void warn_of_volumes_on(Client& client, const sched::ObjectName& node);

struct NodeRemoval {
  bool delete_output = false;
  bool abandon_volumes = false;
};
// Asks the leader to remove the node. Fails if the node has data that `removal` does not give up.
Result<> remove_from_mesh(Client& client, const sched::Ref& node, NodeRemoval removal, bool dry_run);

}  // namespace picket::agent
