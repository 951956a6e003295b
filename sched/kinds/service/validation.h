#pragma once

#include "sched/kinds/service/service.h"

namespace picket::sched {

inline constexpr Port kFirstNodePort{30'000};
inline constexpr Port kLastNodePort{32'767};

Verdict<> normalize_service(Service& service);

}  // namespace picket::sched
