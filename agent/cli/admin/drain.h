#pragma once

#include "agent/cli/common/flags.h"

namespace picket::agent {

// `picket drain` and `picket leave`.
void add_drain_verbs(const AddVerb& add_verb);

}  // namespace picket::agent
