#pragma once

#include "platform/spec/pod.h"
#include "platform/teardown/process_listing.h"

namespace picket::platform {

// Finds why these processes, which should be gone, are not. The cause and the remedy are those of the first
// process in the result, which the others may only be waiting for. Only reads /proc and cgroup files, and may
// block on them.
Diagnosis diagnose(const ProcessListing& listing);

}  // namespace picket::platform
