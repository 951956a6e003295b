#include "sched/records/state_size.h"

namespace picket::sched {
namespace {

constexpr ByteCount kIndexEntries{256};
constexpr ByteCount kWorkloadEntries{768};
constexpr ByteCount kFinishedPodOnNode = kibibytes(3);  // A node keeps this much to serve the pod's output.

}  // namespace

ByteCount size_when_packed(const Object& object, ByteCount stored_size) {
  const Pod* pod = object_cast<Pod>(&object);
  const bool is_work = pod != nullptr || info(object.kind()).owns != Kind::kNone;
  // Many small keys take far more once decoded, as they are for each pod that reads them.
  if (info(object.kind()).holds_values) stored_size = std::max(stored_size, footprint_of(object));
  return stored_size + kIndexEntries + (is_work ? kWorkloadEntries : ByteCount()) +
         (pod != nullptr && is_gone(*pod) ? kFinishedPodOnNode : ByteCount());
}

void StateSize::add(const NamespaceName& name_space, ByteCount difference) {
  if (!difference) return;
  if (difference < ByteCount()) ++releases_;
  total_ += difference;
  by_namespace_[name_space] += difference;
  if (!by_namespace_[name_space]) by_namespace_.erase(name_space);
}

void StateSize::set_limit(StateLimit limit) {
  if (limit.bytes > limit_.bytes) ++releases_;
  limit_ = std::move(limit);
}

ByteCount StateSize::room(Bound bound, const NamespaceName& name_space, bool for_tenant) const {
  const ByteCount free = limit_.bytes + (bound == Bound::kWithHeadroom ? headroom() : ByteCount()) - total_;
  if (!for_tenant) return free;
  const ByteCount share = (free - of(name_space)) / 2;
  // Others may have filled the state since the tenant's jobs were admitted, and those jobs must still run.
  return bound == Bound::kWithHeadroom ? std::max(share, free - headroom() / 2) : share;
}

ByteCount StateSize::of(const NamespaceName& name_space) const {
  const auto found = by_namespace_.find(name_space);
  return found == by_namespace_.end() ? ByteCount() : found->second;
}

std::string StateSize::describe_shortage(const NamespaceName& name_space, bool for_tenant) const {
  std::string text =
      fmt::format("the mesh's state takes {} of its limit of {}", size_text(total_), size_text(limit_.bytes));
  if (!limit_.set_by.empty())
    text += fmt::format(", which follows from the memory of node {}", limit_.set_by);
  if (!for_tenant) return text;
  return text + fmt::format("; namespace {} has {}, and a tenant's may not have more than it leaves free",
                            name_space, size_text(of(name_space)));
}

}  // namespace picket::sched
