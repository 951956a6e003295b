#pragma once

#include "agent/protocol/request.h"

namespace picket::agent {

// Takes from a reply the names of objects in namespaces that are not the caller's, and the details of their
// trouble. Which namespace holds how much room stays, so that the caller knows whom to talk to.
void redact(const Permissions& caller, Reply& reply);

// A stream outlasts the list of namespaces that its caller's clearance came with.
void learn_name_spaces(Permissions& caller, const Reply& reply);

}  // namespace picket::agent
