#pragma once

#include "agent/cli/common/flags.h"

namespace picket::agent {

// `token` and `kubeconfig`. `name_space` is where -n goes, which may also come before the command.
void add_credential_verbs(const AddVerb& add_verb, sched::NamespaceName& name_space);

}  // namespace picket::agent
