#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/state/pod_directory.h"

namespace picket::platform {

// The contents of a pod's volumes, which the agent keeps in the pod's directory. All but want() may wait on
// the disk, and may be called from any thread.
class PodVolumes {
 public:
  PodVolumes(PodDirectory pod, std::vector<VolumeSpec> wanted);

  // Returns whether that is a change, which refresh() then carries out.
  bool want(const std::vector<VolumeSpec>& volumes);

  // Keeps what an earlier call has made. Returns warnings.
  Result<std::vector<std::string>> create();
  // Does nothing before create() or after release(), be it this agent's or an earlier one's.
  Result<> refresh();
  Result<> release();

 private:
  using Wanted = std::shared_ptr<const std::vector<VolumeSpec>>;
  Wanted wanted();

  const PodDirectory pod_;
  std::mutex working_;
  std::mutex wanting_;  // Never held while the disk is waited for.
  Wanted wanted_;
};

}  // namespace picket::platform
