#pragma once

#include "agent/codec/json_bodies.h"
#include "agent/codec/patch.h"
#include "agent/codec/server_side_apply.h"
#include "agent/http/parameters.h"
#include "sched/model/step.h"

// Decodes the body of a write, by its Content-Type. `ref` is the object or collection that the path names.
namespace picket::agent {

sched::Verdict<Syntax> body_syntax(const HttpRequest& request);
sched::Verdict<PatchType> patch_type_of(const HttpRequest& request);
sched::Verdict<Decoded> object_sent(const HttpRequest& request, const sched::Ref& ref, Validation validation);

// For a body that is no object: its text, from JSON or protobuf.
sched::Verdict<std::string> json_sent(const HttpRequest& request);
// The parameter fieldManager, or else the program that User-Agent names.
sched::ManagerName manager_of(const HttpRequest& request, Parameters& query);

struct ApplyBody {
  Configuration configuration;
  std::vector<Warning> warnings;
};
bool is_apply(const HttpRequest& request);
sched::Verdict<ApplyBody> configuration_sent(const HttpRequest& request, const sched::Ref& ref,
                                             Validation validation);

struct Deletion {
  sched::DeleteOptions options;
  bool foreground = false;
};
// Options in the body override those in the query. `dryRun` is left in `query` for the caller.
sched::Verdict<Deletion> deletion_sent(const HttpRequest& request, const sched::Ref& ref, Parameters& query);
sched::Verdict<sched::DeleteOptions> eviction_sent(const HttpRequest& request, const sched::Ref& ref,
                                                   Parameters& query);

}  // namespace picket::agent
