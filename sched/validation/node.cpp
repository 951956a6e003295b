#include "sched/validation/kinds.h"

namespace picket::sched {

Verdict<> normalize_kind(Node& node) {
  NodeSpec& spec = node.spec;
  if (spec.unschedulable == false) spec.unschedulable.reset();
  return {};
}

}  // namespace picket::sched
