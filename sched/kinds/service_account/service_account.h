#pragma once

#include "sched/model/descriptor.h"
#include "sched/model/service_account.h"

namespace picket::sched {

template <>
struct Registration<kKindOf<ServiceAccount>> {
  using Type = ServiceAccount;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
