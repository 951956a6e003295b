#pragma once

#include "platform/spec/pod.h"
#include "sched/model/pod/assignment.h"

namespace picket::agent {

// For a volume of a claim or of an NFS export. Points the containers' mounts of it at its source, and adds
// the limit on its size.
platform::VolumeSpec lasting_volume_of(const sched::Assignment& assignment, const sched::Volume& volume,
                                       platform::PodSpec& pod);

platform::HostPath host_path_of(const sched::HostPath& host);

}  // namespace picket::agent
