#pragma once

#include "agent/node/environment.h"
#include "platform/spec/pod.h"

namespace picket::agent {

bool runs_in_image(const sched::Container& container, const NodeContext& context);

// Sets the image of each container that --host-images does not cover, and the pod's pull credentials.
void add_images(platform::PodSpec& spec, const sched::Assignment& assignment, const NodeContext& context);

}  // namespace picket::agent
