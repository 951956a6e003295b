#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"
#include "platform/spec/pod.h"

// Finds device files, and keeps a pod from those that are not its own.
namespace picket::platform {

// Looks up each node that has no number yet. That waits until it is needed, since a device that is plugged in
// again may have another. Fails if a node or a driver file is missing.
Result<DeviceEdits> locate_devices(DeviceEdits edits);
Result<> check_devices_present(const PodSpec& spec);

// Bars the cgroup, and all beneath it, from each counted device that none of the pod's containers has.
Result<> deny_other_devices(const PodCgroup& cgroup, const PodSpec& spec);
// Tries that on an empty cgroup beneath the process's own.
Result<> probe_device_denial(const std::string& instance);

}  // namespace picket::platform
