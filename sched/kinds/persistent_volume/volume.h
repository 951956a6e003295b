#pragma once

#include "sched/model/descriptor.h"
#include "sched/model/storage.h"

namespace picket::sched {

template <>
struct Registration<kKindOf<PersistentVolume>> {
  using Type = PersistentVolume;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
