#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"
#include "platform/spec/pod.h"

// Looks up device files, and denies a pod the devices of other pods.
namespace picket::platform {

// Fills in the major and minor numbers that are not known yet. This is done late, since a device that is
// plugged in again may get new numbers. Fails if a device file or a driver file is missing.
Result<DeviceEdits> locate_devices(DeviceEdits edits);
Result<> check_devices_present(const PodSpec& spec);

// Denies the cgroup each counted device that none of the pod's containers was given.
Result<> deny_other_devices(const PodCgroup& cgroup, const PodSpec& spec);
// Tests whether devices can be denied, on an empty cgroup beneath this process's own.
Result<> probe_device_denial(const std::string& instance);

}  // namespace picket::platform
