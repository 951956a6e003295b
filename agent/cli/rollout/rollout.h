#pragma once

#include "agent/cli/common/flags.h"

namespace picket::agent {

void add_rollout_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);

}  // namespace picket::agent
