#pragma once

#include "sched/model/descriptor.h"
#include "sched/model/storage.h"

namespace picket::sched {

template <>
struct Registration<kKindOf<PersistentVolumeClaim>> {
  using Type = PersistentVolumeClaim;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
