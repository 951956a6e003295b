#pragma once

#include <map>
#include <string>

#include "agent/node/environment.h"
#include "platform/spec/pod.h"
#include "sched/model/pod/assignment.h"

// How a container gets its own devices, and learns which they are.
namespace picket::agent {

using Variables = std::map<std::string, std::string>;

// `container` counts init containers first. Of what the node offers, one that asked for none sees none.
Variables device_variables(const sched::Assignment& assignment, const NodeContext& context,
                           std::size_t container, bool in_image);

// Gives each container its device files and drivers, and the pod the list of what it may be denied.
void add_device_access(platform::PodSpec& spec, const sched::Assignment& assignment,
                       const NodeContext& context);

}  // namespace picket::agent
