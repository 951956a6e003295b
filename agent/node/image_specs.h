#pragma once

#include "agent/node/environment.h"
#include "platform/spec/pod.h"

namespace picket::agent {

bool runs_in_image(const sched::Container& container, const NodeContext& context);

// Names the image of each container that the host does not stand in for, and what they may be pulled with.
void add_images(platform::PodSpec& spec, const sched::Assignment& assignment, const NodeContext& context);

}  // namespace picket::agent
