#pragma once

#include "agent/cli/common/client.h"
#include "sched/model/objects/app.h"

// The versions of an app's template: a Deployment's ReplicaSets, or another app's ControllerRevisions.
namespace picket::agent {

// With a `revision`, prints that template in full.
Result<> print_history(Client& client, const sched::Ref& app, sched::TemplateRevision revision);
// Gives `app` the template and the change cause of `revision`, or for zero those of the last but one.
Result<> roll_back(Client& client, sched::Object& app, sched::TemplateRevision revision);

}  // namespace picket::agent
