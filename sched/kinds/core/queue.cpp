#include "sched/explain/view.h"
#include "sched/kinds/core/limit_keys.h"
#include "sched/kinds/core/plain_kind.h"
#include "sched/validation/pod_spec.h"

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

// A job or a gang that has pods in the queue, or may yet have. Null if there is none.
const Object* user_of(const Cluster& cluster, const QueueName& queue) {
  const Records& records = cluster.records();
  if (const Serial job = cluster.first_job_in(queue)) return &records.at(job);
  for (const auto& [serial, gang] : cluster.loaded_gangs()) {
    const bool has_pods =
        gang.unplaced() + gang.members.pending + gang.members.running + gang.members.unknown > 0;
    if (gang.queue == queue && (has_pods || holds<PodGroup>(records.at(serial)))) return &records.at(serial);
  }
  return nullptr;
}

class QueueKind final : public PlainKind {
 public:
  constexpr QueueKind()
      : PlainKind({.kind = Kind::kQueue,
                   .name = "Queue",
                   .api_version = "scheduling.volcano.sh/v1beta1",
                   .plural = "queues",
                   .short_names = "q",
                   .namespaced = false,
                   .tenants = TenantAccess::kRead,
                   .derived_status = true,
                   .status_is_input = true,
                   .name_length_max = kLabelLengthMax}) {}

  Verdict<> normalize(Object& object) const override { return normalize_kind(object_cast<Queue>(object)); }

  Verdict<> update(Object& stored, Object& object) const override {
    auto& kept = object_cast<Queue>(stored);
    auto& given = object_cast<Queue>(object);
    if (given.status.state && is_open(given) != is_open(kept)) kept.status.state = given.status.state;
    return take_spec(kept, given);
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& queue = object_cast<Queue>(object);
    return {{"STATUS", cell_text(queue.status.state.value_or(QueueState::kOpen))},
            {"WEIGHT", std::to_string(queue.spec.weight)},
            {"ALLOCATED", amounts_text(queue.status.allocated)},
            {"DESERVED", amounts_text(queue.status.deserved)},
            {"CAPABILITY", amounts_text(queue.spec.capability), Cell::Shown::kIfAny},
            {"GUARANTEE", amounts_text(queue.spec.guarantee.amounts), Cell::Shown::kIfAny},
            {"PRIORITY", queue.spec.priority ? std::to_string(queue.spec.priority.value) : "",
             Cell::Shown::kIfAny}};
  }

  // A caller opens or closes a queue by its status, and has no say in the rest of that.
  Verdict<> prepare(const Cluster& /*cluster*/, Object& given, const Object* /*stored*/) const override {
    QueueStatus& status = object_cast<Queue>(given).status;
    status = {status.state};
    return {};
  }

  Verdict<> admit(const Cluster& /*cluster*/, Object& given, const Object* stored) const override {
    return check_limit_keys(given, stored);
  }

  Verdict<> check_deletion(const Cluster& cluster, const Object& stored) const override {
    const QueueName name(metadata_of(stored).name.text);
    if (name.text == kDefaultName) return refuse_deletion_of_built_in(stored);
    const Object* user = user_of(cluster, name);
    if (user == nullptr) return {};
    const Ref ref = ref_of(*user);
    return forbid(stored, fmt::format("{} {}/{} still uses it", name_of(ref.kind), ref.name_space, ref.name));
  }

  void derive_status(View& view, Object& object) const override {
    auto& queue = object_cast<Queue>(object);
    const ResourceAccounts& accounts = view.cluster().accounts();
    const QueueName name(queue.metadata.name.text);
    QueueStatus& status = queue.status;
    status.allocated = shared_part_of(accounts, accounts.queue(name).used);
    status.deserved = shared_part_of(accounts, view.fair_shares().deserved(name));
    const QueueState closed = status.allocated.empty() ? QueueState::kClosed : QueueState::kClosing;
    status.state = is_open(queue) ? QueueState::kOpen : closed;
  }
};

}  // namespace

const Descriptor& Registration<Kind::kQueue>::descriptor() {
  static constexpr QueueKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
