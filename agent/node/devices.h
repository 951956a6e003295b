#pragma once

#include <map>
#include <string>
#include <vector>

#include "sched/assignment.h"

// How a container learns which of its node's devices are its own.
namespace picket::agent {

using Variables = std::map<std::string, std::string>;

// For each container, init containers first. Of what the node offers, one that asked for none sees none.
std::vector<Variables> device_variables(const sched::Assignment& assignment,
                                        const sched::ResourceList& offered);

}  // namespace picket::agent
