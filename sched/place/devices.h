#pragma once

#include "sched/state/resource_accounts.h"

namespace picket::sched {

// The lowest indexes that no pod holds, for a pod that the node has idle room for.
std::vector<DeviceGrant> pick_devices(const ResourceAccounts& accounts, const NodeName& name,
                                      const PodRequirements& requirements);

}  // namespace picket::sched
