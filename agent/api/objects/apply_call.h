#pragma once

#include "agent/codec/server_side_apply.h"
#include "agent/protocol/service.h"

namespace picket::agent {

struct ApplyOrder {
  sched::Ref ref;
  Configuration configuration;
  sched::ManagerName manager;
  bool force = false;
  bool dry_run = false;
  Permissions caller;
};

// Reads the object, merges, and writes it if nobody has meanwhile. The merge costs the leader nothing.
void apply_object(Service& service, ApplyOrder order, std::function<void(Reply<Get>, bool created)> done);

}  // namespace picket::agent
