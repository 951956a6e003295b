#pragma once

#include "agent/cli/common/flags.h"

namespace picket::agent {

// backup, restore and recover.
void add_rescue_commands(const AddVerb& add_verb);

}  // namespace picket::agent
