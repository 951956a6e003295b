#pragma once

#include <linux/filter.h>

#include "platform/seccomp/profile.h"

// The profile as the kernel takes it, for a container that no OCI runtime starts.
namespace picket::platform {

using SeccompFilter = std::vector<sock_filter>;

// Empty if the container is to run without one. Compiling takes longer than all else in a start, so a process
// with one thread keeps each result, for itself and its forks, until the profile changes.
Result<SeccompFilter> seccomp_filter_for(Seccomp wanted, bool as_root);

// Holds the calling thread and its descendants to the filter. A caller without CAP_SYS_ADMIN gets
// no_new_privs, as the kernel demands.
Result<> load_seccomp_filter(SeccompFilter filter);

}  // namespace picket::platform
