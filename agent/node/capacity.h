#pragma once

#include "agent/config/options.h"
#include "agent/node/device_inventory.h"
#include "platform/linux/host.h"
#include "sched/model/objects/node.h"

namespace picket::agent {

// The node's capacity, and what is allocatable: the capacity less --reserve, or exactly --capacity.
sched::NodeFacts facts_of(const sched::NodeName& name, const platform::Host& host, const Options& options,
                          const Inventory& devices);

}  // namespace picket::agent
