#pragma once

#include "agent/api/objects/request_body.h"
#include "agent/protocol/service.h"

namespace picket::agent {

struct DeleteOrder {
  List targets;  // For one object, `name` selects it.
  sched::ObjectName name;
  Deletion deletion;
  bool dry_run = false;
  Permissions caller;
};

// Deletes a collection, or one object in the foreground. A foreground deletion is answered once the pods of
// what was deleted have gone, or only stuck ones are left.
void serve_deletes(Service& service, DeleteOrder order, std::shared_ptr<Responder> responder);

}  // namespace picket::agent
