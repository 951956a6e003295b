#pragma once

#include "sched/state/controller.h"

namespace picket::sched {

// Binds claims to existing volumes, grows provisioned ones, and erases a deleted claim once no pod holds it.
std::unique_ptr<Controller> make_claim_controller();

}  // namespace picket::sched
