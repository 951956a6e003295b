#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"

// The directories behind claims. Every call may wait on a disk.
namespace picket::platform {

// Creates or checks a claim's path, for a pod that is about to start. Adds to `warnings`.
Result<> prepare_claim(const VolumeSpec& volume, std::vector<std::string>& warnings);

// A pod has been stopped for passing the claim's size. The next pod may start in order to delete files, but
// not grow the directory. If that pod does, none that may write starts until the directory fits again.
void mark_overfull(const std::string& directory);
// The most that a pod may leave in the directory.
Bytes allowance_in(const std::string& directory, Bytes size);

// Deletes a directory that prepare_claim() made, and refuses any other. `was_made` tells a directory that is
// gone from one whose disk is not mounted.
Result<> wipe_claim_directory(const std::string& directory, bool was_made);

}  // namespace picket::platform
