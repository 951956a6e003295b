#pragma once

#include <string>
#include <vector>

#include "agent/config/options.h"
#include "agent/node/device_inventory.h"

namespace picket::agent {

// Finds the devices that --device names, and NVIDIA's GPUs unless --device names any. A CDI spec that cannot
// be read is logged and skipped. `gpus` is the driver's directory of GPUs.
Inventory find_devices(const Options& options, const std::string& gpus = "/proc/driver/nvidia/gpus");

// The prefixes of the paths to watch, since a change there may change what `find_devices` finds.
std::vector<std::string> device_path_prefixes(const Options& options);

// Finds out whether pods can be denied devices, if the node has any.
void detect_device_denial(Inventory& inventory, const std::string& instance);

}  // namespace picket::agent
