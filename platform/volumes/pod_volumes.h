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

  // Sets the wanted contents, and returns whether they changed. refresh() then writes them.
  bool want(const std::vector<VolumeSpec>& volumes);

  // Keeps the volumes that already exist. Returns warnings.
  Result<std::vector<std::string>> create();
  // Creates or checks the volumes that outlast the pod, which create() leaves alone. Returns warnings.
  Result<std::vector<std::string>> prepare_lasting();
  // Does nothing before create() or after release(), whichever agent called those.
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
