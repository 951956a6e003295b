#pragma once

#include "platform/spec/pod.h"
#include "platform/teardown/process_listing.h"

namespace picket::platform {

// Why these processes, which should be gone, are not. The cause and the remedy are those of the first that it
// lists, which the others may only be waiting for. It only reads /proc and cgroup files, and may wait on
// them.
Diagnosis diagnose(const ProcessListing& listing);

}  // namespace picket::platform
