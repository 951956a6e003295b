#pragma once

#include "sched/kinds/service/service.h"

namespace picket::sched {

Verdict<> normalize_service(Service& service);

}  // namespace picket::sched
