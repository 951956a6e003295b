#pragma once

#include <string>

#include "tests/sim/scene.h"

namespace picket::sim {

// Founds a mesh, puts it through a storm, heals it and waits for it to come to rest.
Verdict simulate(Seed seed, Sabotage sabotage = Sabotage::kNone);

// For a run that broke a rule: its seed, the end of its trace, and how to see the whole.
std::string describe_failure(Seed seed, const Verdict& verdict);

}  // namespace picket::sim
