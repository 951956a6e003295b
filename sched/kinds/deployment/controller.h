#pragma once

#include "sched/state/controller.h"

namespace picket::sched {

std::unique_ptr<Controller> make_deployment_controller();

}  // namespace picket::sched
