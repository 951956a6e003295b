#pragma once

#include <vector>

#include "platform/monitor/protocol.h"

// What follows from a pod's record alone, for its monitor and for an agent that has lost the monitor.
namespace picket::platform {

// The containers of a pod that has yet to run.
std::vector<ContainerRecord> records_for(const std::vector<ContainerSpec>& containers);
// For a start with no process left. As in Kubernetes, init containers that have succeeded run again.
void reset_start_order(std::vector<ContainerRecord>& containers);

// Its outcome is decided: the main containers have ended for good, or an init container has failed for good.
bool is_done(const Record& record);
// Whether a new monitor can carry on from it.
bool can_be_inherited(const Record& record);

// Gives an exit to each container that lost its monitor, and leaves alone those whose turn had not come.
void mark_containers_lost(Record& record, const char* why, bool for_good);
// Drops the PIDs and the instants of an earlier boot, which mean nothing now.
void carry_over_reboot(Record& record, Instant now);

}  // namespace picket::platform
