#pragma once

#include "agent/cli/usage.h"
#include "agent/options.h"

namespace picket::agent {

void add_image_verb(const AddVerb& add_verb);
// Those of `picket agent` that are about images and scratch space.
void add_image_flags(CLI::App& verb, Options& agent);

}  // namespace picket::agent
