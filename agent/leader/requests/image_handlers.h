#pragma once

#include "agent/leader/requests/context.h"

namespace picket::agent {

Reply<FindImage> handle(const RequestContext& context, const FindImage& request);

}  // namespace picket::agent
