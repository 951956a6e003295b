#pragma once

#include "platform/census.h"
#include "platform/pod.h"

namespace picket::platform {

// Why these processes outlive SIGKILL. It only reads /proc, and may wait on it.
Diagnosis diagnose(const Census& census);

}  // namespace picket::platform
