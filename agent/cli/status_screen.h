#pragma once

#include <string>

#include "sched/overview.h"

namespace picket::agent {

std::string status_screen(const sched::Overview& overview);

}  // namespace picket::agent
