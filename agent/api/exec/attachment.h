#pragma once

#include "agent/protocol/service.h"

namespace picket::agent {

// Answers the calls of one exec from a running container's own input and output. It ends with that run.
std::shared_ptr<RequestHandler> attachment_to(Service& service, const sched::Pod& pod,
                                              const sched::Container& container);

}  // namespace picket::agent
