#pragma once

#include <optional>
#include <vector>

#include "agent/protocol/reply.h"
#include "store/format.h"

// Keeps a kind or a pod's field away from members whose release does not have it, while a mesh is being
// upgraded.
namespace picket::agent {

// What the request would make, even in a dry run, that `format` cannot hold, as in "a batch/v1 Job".
std::optional<std::string> created_beyond(store::Format format, const Request& request);
sched::Refusal refusal_to_create(std::string_view what, const std::vector<sched::NodeName>& not_upgraded);

// An older leader drops a frame with a kind that it lacks, and matches nothing by a field that it lacks. For
// such a request, returns a read that the leader can answer, to send in its place.
std::optional<Request> substitute_for(const Request& request, store::Format leader);
// Makes the reply to `request` from the reply to its substitute. Any other reply is returned as it is.
AnyReply reply_from_substitute(const Request& request, store::Format leader, AnyReply reply);

}  // namespace picket::agent
