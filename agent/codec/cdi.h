#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/spec/devices.h"

// Specs of the Container Device Interface, versions 0.3 to 1.1.
namespace picket::agent {

struct CdiDevice {
  std::string name;
  platform::DeviceEdits edits;
};

struct CdiSpec {
  std::string kind;              // As in nvidia.com/gpu.
  platform::DeviceEdits common;  // For a container that has any of its devices.
  std::vector<CdiDevice> devices;
};

// Reads YAML or JSON. A fault is "FILE:LINE: FIELD: ...". A node whose number the spec leaves out has zero.
Result<CdiSpec> parse_cdi(std::string_view text, std::string_view file);

// As in nvidia.com/gpu=0.
bool is_cdi_name(std::string_view text);

}  // namespace picket::agent
