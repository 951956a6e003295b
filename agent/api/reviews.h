#pragma once

#include <functional>

#include "agent/api/objects/paths.h"
#include "agent/protocol/credential.h"
#include "sched/model/values/refusal.h"

// Kubernetes' self-subject reviews, by which a client learns who it is and what it may do.
namespace picket::agent {

// Whether the caller may use the route.
using MayCall = std::function<bool(std::string_view method, const PathShape&)>;

sched::Verdict<std::string> access_review_body(std::string_view sent, const Permissions& caller,
                                               const MayCall& may);
sched::Verdict<std::string> rules_review_body(std::string_view sent, const MayCall& may);
std::string self_review_body(const Permissions& caller);

}  // namespace picket::agent
