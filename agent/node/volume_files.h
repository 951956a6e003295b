#pragma once

#include <vector>

#include "agent/node/environment.h"
#include "platform/spec/volumes.h"

namespace picket::agent {

// The files of a configMap, secret, downwardAPI or projected volume. Of two with one path, the later wins.
std::vector<platform::VolumeFile> files_of(const sched::ProjectedVolume& volume,
                                           const sched::Assignment& assignment, const NodeContext& context);

}  // namespace picket::agent
