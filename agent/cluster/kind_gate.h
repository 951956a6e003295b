#pragma once

#include <optional>
#include <vector>

#include "agent/protocol/reply.h"
#include "store/format.h"

// Keeps a kind away from members whose release does not have it, while a mesh is being upgraded.
namespace picket::agent {

// The kind of an object that the request would create, even in a dry run, and that `format` cannot hold.
std::optional<sched::Kind> created_beyond(store::Format format, const Request& request);
sched::Refusal refusal_of_kind(sched::Kind kind, const std::vector<sched::NodeName>& not_upgraded);

// An older leader drops a frame with a kind that it lacks, and matches nothing by a field that it lacks. For
// such a request, returns a read that the leader can answer, to send in its place.
std::optional<Request> substitute_for(const Request& request, store::Format leader);
// Makes the reply to `request` from the reply to its substitute. Any other reply is returned as it is.
AnyReply reply_from_substitute(const Request& request, store::Format leader, AnyReply reply);

}  // namespace picket::agent
