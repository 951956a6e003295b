#pragma once

#include "sched/state/ledger.h"

namespace picket::sched {

// The lowest indexes that no pod holds, for a pod that the node has idle room for.
std::vector<DeviceGrant> pick_devices(const Ledger& ledger, const NodeName& name, const Demand& demand);

}  // namespace picket::sched
