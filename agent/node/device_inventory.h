#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "platform/spec/devices.h"
#include "sched/model/pod/pod.h"

// The devices that a node counts.
namespace picket::agent {

inline constexpr const char* kNvidiaGpus = "nvidia.com/gpu";

struct Device {
  sched::DeviceName name;  // A GPU's UUID where that is known, and else a path or a CDI name.
  std::string kind;        // As CDI has it. Empty for a plain device file.
  std::string uuid;
  platform::DeviceEdits own;
  std::shared_ptr<const platform::DeviceEdits> common;  // Null unless a CDI spec describes it.
  sched::DeviceName listed_as;                          // The path or CDI name, if `name` is a UUID.
};

struct Inventory {
  std::map<sched::ResourceName, std::vector<Device>> rows;
  bool denies = false;  // Whether a host pod can be denied the devices of other pods.
  std::vector<std::string> shortfalls;
  std::vector<platform::DeviceNode>
      located;  // The device files whose numbers were looked up, with the numbers that they had then.

  // A grant may have been made before the device's UUID or CDI spec was known, under an earlier name.
  [[nodiscard]] const Device* find(const sched::ResourceName& resource, const sched::DeviceName& name) const;
  // Fills in the device that each index of the grant stands for. A device that is `held` keeps its index even
  // if the list has changed, and the first claim to an index or a device wins. An index with no device left
  // gets an empty name.
  void name_devices(sched::DeviceGrant& grant, const std::vector<sched::DeviceGrant>& held) const;
};

}  // namespace picket::agent
