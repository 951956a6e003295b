#pragma once

#include "agent/http/message.h"
#include "agent/protocol/service.h"

namespace picket::agent {

struct ImageScope {
  sched::NodeName node;  // The agent's own if `whole_mesh` is set.
  bool whole_mesh = false;
};

// Responds with the images in the scope, after removing a name from them if one is given.
void list_or_remove_images(Service& service, ImageScope scope, sched::ImageName remove,
                           std::shared_ptr<Responder> responder);

}  // namespace picket::agent
