#pragma once

#include <vector>

#include "platform/monitor/protocol.h"

// What follows from a pod's record alone, for its monitor and for an agent that has lost the monitor.
namespace picket::platform {

// The initial records of a pod's containers.
std::vector<ContainerRecord> records_for(const std::vector<ContainerSpec>& containers);
// Prepares a start with no process left. As in Kubernetes, init containers that have succeeded run again.
void reset_start_order(std::vector<ContainerRecord>& containers);

// Whether the pod's outcome is decided: the main containers have ended for good, or an init container has
// failed for good.
bool is_done(const Record& record);
// Whether a replacement monitor can take over the pod's running containers.
bool can_be_inherited(const Record& record);

// Gives a ContainerStatusUnknown exit to each container that lost its monitor, except those that had yet to
// start.
void mark_containers_lost(Record& record, const char* why, bool for_good);
// Drops the PIDs and the deadlines of an earlier boot, which mean nothing in this one.
void carry_over_reboot(Record& record, Instant now);

}  // namespace picket::platform
