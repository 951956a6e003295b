#pragma once

#include "sched/state/resource_accounts.h"

namespace picket::sched {

// Picks the lowest device indexes that no pod holds. The node must have enough idle devices.
std::vector<DeviceGrant> pick_devices(const ResourceAccounts& accounts, const NodeName& name,
                                      const PodRequirements& requirements);

}  // namespace picket::sched
