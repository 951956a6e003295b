#include "agent/node/device_inventory.h"

#include <algorithm>
#include <set>

namespace picket::agent {

const Device* Inventory::find(const sched::ResourceName& resource, const sched::DeviceName& name) const {
  if (!rows.contains(resource)) return nullptr;
  const std::vector<Device>& row = rows.at(resource);
  const auto was_called_so = [&](const Device& device) {
    return device.listed_as == name ||
           (device.kind == kNvidiaGpus &&
            std::ranges::count(device.own.nodes, name.text, &platform::DeviceNode::host_path) > 0);
  };
  auto found = std::ranges::find(row, name, &Device::name);
  if (found == row.end() && !name.empty()) found = std::ranges::find_if(row, was_called_so);
  return found == row.end() ? nullptr : &*found;
}

void Inventory::name_devices(sched::DeviceGrant& grant, const std::vector<sched::DeviceGrant>& held) const {
  std::map<sched::DeviceIndex, sched::DeviceName> named;
  std::set<sched::DeviceName> taken;
  const auto claim = [&](sched::DeviceIndex index, const sched::DeviceName& name) {
    if (!name.empty() && !named.contains(index) && taken.insert(name).second) named[index] = name;
  };
  for (const sched::DeviceGrant& other : held) {
    if (other.resource != grant.resource) continue;
    for (std::size_t i = 0; i < std::min(other.indexes.size(), other.names.size()); ++i) {
      const Device* device = find(grant.resource, other.names[i]);
      claim(other.indexes[i], device != nullptr ? device->name : other.names[i]);
    }
  }
  if (rows.contains(grant.resource)) {
    const std::vector<Device>& row = rows.at(grant.resource);
    for (const sched::DeviceIndex index : grant.indexes) {
      if (index.value < std::ssize(row)) claim(index, row[static_cast<std::size_t>(index.value)].name);
    }
    for (const sched::DeviceIndex index : grant.indexes) {
      for (const Device& device : row) claim(index, device.name);
    }
  } else if (named.empty()) {
    return;  // The resource is only a number that --capacity gave.
  }
  grant.names.clear();
  for (const sched::DeviceIndex index : grant.indexes) grant.names.push_back(named[index]);
}

}  // namespace picket::agent
