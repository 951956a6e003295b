#pragma once

#include "agent/http/message.h"
#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

namespace picket::agent {

inline bool has_usage(sched::Kind kind) { return kind == sched::Kind::kNode || kind == sched::Kind::kPod; }

// Serves metrics.k8s.io for a Node or a Pod, or for a list of them if `ref` has no name. It asks the nodes
// concerned, all at once, and leaves out any that is slow, with a warning.
sched::Verdict<> serve_usage(Service& service, const sched::Ref& ref, Parameters& query,
                             const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
