#pragma once

#include "sched/state/controller.h"

namespace picket::sched {

// Keeps each volume's phase, and erases a deleted volume once it has no claim and no data to delete.
std::unique_ptr<Controller> make_volume_controller();

}  // namespace picket::sched
