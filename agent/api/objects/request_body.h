#pragma once

#include "agent/codec/json_bodies.h"
#include "agent/codec/patch.h"
#include "agent/http/parameters.h"

// What a write carries, in whichever form its Content-Type names. `ref` is what its path names.
namespace picket::agent {

sched::Verdict<Syntax> body_syntax(const HttpRequest& request);
sched::Verdict<PatchType> patch_type_of(const HttpRequest& request);
sched::Verdict<Decoded> object_sent(const HttpRequest& request, const sched::Ref& ref, Validation validation);

// The body's options override the query's, and `dryRun` is left among those.
sched::Verdict<sched::DeleteOptions> deletion_sent(const HttpRequest& request, const sched::Ref& ref,
                                                   Parameters& query);
sched::Verdict<sched::DeleteOptions> eviction_sent(const HttpRequest& request, const sched::Ref& ref,
                                                   Parameters& query);

}  // namespace picket::agent
