#pragma once

#include <vector>

#include "agent/cli/common/flags.h"

namespace picket::agent {

void add_why_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);

// The end of a dry run: prints whether the work among these objects would start.
Result<int> print_forecast(Client& client, const std::vector<sched::Object>& objects);

}  // namespace picket::agent
