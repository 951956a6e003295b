#pragma once

#include <string>
#include <vector>

#include "agent/config/options.h"
#include "agent/node/device_inventory.h"

namespace picket::agent {

// What --device names, and NVIDIA's GPUs unless it names any. A spec that cannot be read is logged and left
// out. `gpus` is the driver's directory of them.
Inventory find_devices(const Options& options, const std::string& gpus = "/proc/driver/nvidia/gpus");

// What the paths start with whose creation, change or removal may change what `find_devices` finds.
std::vector<std::string> device_path_prefixes(const Options& options);

// Finds out whether pods can be denied devices, if the node has any.
void detect_device_denial(Inventory& inventory, const std::string& instance);

}  // namespace picket::agent
