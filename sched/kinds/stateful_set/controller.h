#pragma once

#include "sched/state/controller.h"

namespace picket::sched {

std::unique_ptr<Controller> make_stateful_set_controller();

}  // namespace picket::sched
