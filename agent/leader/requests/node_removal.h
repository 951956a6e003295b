#pragma once

#include "agent/leader/requests/context.h"

namespace picket::agent {

// Deletes a Node and removes its member from the mesh, unless that would lose the mesh's state or the only
// copy of a pod's output. Returns nothing if the asker has stopped waiting.
std::optional<Reply<Delete>> remove_node(const RequestContext& context, const WriteId& id,
                                         const Delete& removal);

}  // namespace picket::agent
