#pragma once

#include "base/result.h"
#include "platform/linux/file.h"

// The kernel lets a process read the environment, files and memory of any other with its user and group. An
// image's user, often 1000, may by chance be a tenant or a login on the node, so picket adds two barriers.
namespace picket::platform {

// The first barrier: a process cannot inspect one that has a capability which it lacks. This capability
// grants next to nothing.
constexpr const char* kMarkerCapability = "NET_BROADCAST";
// For a process that has just left root with PR_SET_KEEPCAPS: drops every other capability, and keeps that
// one across exec.
void keep_marker_capability();

// The second barrier: a process cannot inspect one outside its user namespace. Tenants' host pods share a
// namespace in which every id maps to itself. That also protects a container that starts as root and changes
// its user. The caller must have only one thread.
Result<Fd> make_tenant_namespace();
// False where user namespaces are switched off, or the agent is itself in one.
bool can_make_tenant_namespace();

}  // namespace picket::platform
