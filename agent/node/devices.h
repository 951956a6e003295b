#pragma once

#include <map>
#include <string>

#include "agent/node/environment.h"
#include "platform/spec/pod.h"
#include "sched/model/pod/assignment.h"

// Gives a container its devices, and the variables that name them.
namespace picket::agent {

using Variables = std::map<std::string, std::string>;

// `container` is an index, with init containers first. For a resource that the container did not request, the
// variables list no device.
Variables device_variables(const sched::Assignment& assignment, const NodeContext& context,
                           std::size_t container, bool in_image);

// Gives each container its device files and drivers, and the pod the list of what it may be denied.
void add_device_access(platform::PodSpec& spec, const sched::Assignment& assignment,
                       const NodeContext& context);

}  // namespace picket::agent
