#include "sched/place/devices.h"

#include "base/check.h"

namespace picket::sched {
namespace {

// A resource of which a node has more than this, such as megabytes of GPU memory, is not a set of numbered
// devices.
constexpr Amount kNumberedMax = Amount::from_units(1024);

}  // namespace

std::vector<DeviceGrant> pick_devices(const ResourceAccounts& accounts, const NodeName& name,
                                      const PodRequirements& requirements) {
  const NodeAccount& node = accounts.nodes().at(name);
  std::vector<DeviceGrant> grants;
  for (const auto& [dimension, amount] : requirements.requests) {
    const ResourceName& resource = accounts.dimensions.resource(dimension);
    if (!is_extended(resource) || node.allocatable[dimension] > kNumberedMax) continue;
    std::vector<DeviceIndex>& indexes = grants.emplace_back(DeviceGrant{resource}).indexes;
    for (DeviceIndex index; std::ssize(indexes) < amount.units(); index = index.next()) {
      // Every held index counts as used, even one above a device count that has since shrunk.
      PICKET_CHECK(index.value < node.allocatable[dimension].units());
      if (!node.devices_held.contains({resource, index})) indexes.push_back(index);
    }
  }
  return grants;
}

}  // namespace picket::sched
