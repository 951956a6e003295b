#pragma once

#include "agent/leader/requests/context.h"

// The leader's side of joining a mesh. The joining node's side is in agent/startup.
namespace picket::agent {

Reply<GetToken> handle(const RequestContext& context, const GetToken& request);
Reply<Join> handle(const RequestContext& context, const Join& request);
Reply<CheckIdentity> handle(const RequestContext& context, const CheckIdentity& request);

}  // namespace picket::agent
