#pragma once

#include "agent/cli/common/flags.h"

namespace picket::agent {

// `after_mark` is "--" and the words that follow it.
void add_exec_verb(const AddVerb& add_verb, sched::NamespaceName& name_space,
                   const std::vector<std::string>& after_mark);

}  // namespace picket::agent
