#pragma once

#include "sched/state/controller.h"

namespace picket::sched {

std::unique_ptr<Controller> make_volcano_job_controller();

}  // namespace picket::sched
