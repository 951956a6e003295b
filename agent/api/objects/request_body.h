#pragma once

#include "agent/codec/json_bodies.h"
#include "agent/codec/patch.h"
#include "agent/http/parameters.h"

// Decodes the body of a write, by its Content-Type. `ref` is the object or collection that the path names.
namespace picket::agent {

sched::Verdict<Syntax> body_syntax(const HttpRequest& request);
sched::Verdict<PatchType> patch_type_of(const HttpRequest& request);
sched::Verdict<Decoded> object_sent(const HttpRequest& request, const sched::Ref& ref, Validation validation);

// Options in the body override those in the query. `dryRun` is left in `query` for the caller.
sched::Verdict<sched::DeleteOptions> deletion_sent(const HttpRequest& request, const sched::Ref& ref,
                                                   Parameters& query);
sched::Verdict<sched::DeleteOptions> eviction_sent(const HttpRequest& request, const sched::Ref& ref,
                                                   Parameters& query);

}  // namespace picket::agent
