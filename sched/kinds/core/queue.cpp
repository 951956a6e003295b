#include "sched/validation/kinds.h"

namespace picket::sched {
namespace {

struct Amounts {
  const ResourceList& list;
  Field at;
};

Verdict<> check_at_most(const Amounts& lesser, const Amounts& greater) {
  for (const auto& [name, amount] : lesser.list) {
    const auto bound = greater.list.find(name);
    if (bound == greater.list.end() || amount <= bound->second) continue;
    return lesser.at[name.text].invalid(fmt::format("{} is more than {}, which is {}", amount.text(),
                                                    greater.at[name.text].path, bound->second.text()));
  }
  return {};
}

}  // namespace

Verdict<> normalize_kind(Queue& queue) {
  QueueSpec& spec = queue.spec;
  const Field at{"spec"};
  if (spec.weight == 0) spec.weight = 1;
  PICKET_TRY((at / "weight").check(check_range(spec.weight, 1, UINT16_MAX)));
  // A caller may send back what it read.
  if (queue.status.state == QueueState::kClosing) queue.status.state = QueueState::kClosed;

  const Amounts guarantee{spec.guarantee.amounts, at / "guarantee" / "resource"};
  const Amounts deserved{spec.deserved, at / "deserved"};
  const Amounts capability{spec.capability, at / "capability"};
  for (const Amounts* amounts : {&guarantee, &deserved, &capability}) {
    for (const auto& [name, amount] : amounts->list) {
      const Field field = amounts->at[name.text];
      PICKET_TRY(field.check(check_resource(name, amount)));
      if (name.text == "pods" && amounts != &capability)
        return field.invalid("pods are not shared out: only a capability can count them");
    }
  }
  PICKET_TRY(check_at_most(guarantee, deserved));
  PICKET_TRY(check_at_most(guarantee, capability));
  return check_at_most(deserved, capability);
}

}  // namespace picket::sched
