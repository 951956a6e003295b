#include "sched/validation/kinds.h"

namespace picket::sched {

Verdict<> normalize_kind(Queue& queue) {
  QueueSpec& spec = queue.spec;
  const Field at{"spec"};
  if (spec.weight == 0) spec.weight = 1;
  return (at / "weight").check(check_range(spec.weight, 1, UINT16_MAX));
}

}  // namespace picket::sched
