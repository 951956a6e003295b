#include "sched/records/owners.h"

namespace picket::sched {
namespace {

std::string owner_key(Kind kind, const NamespaceName& name_space, const Uid& uid) {
  return static_cast<char>(kind) + name_space.text + '/' + uid.text;
}

// Empty for an object with no owner.
std::string owner_key(const Object* object) {
  const std::optional<Owner> owner = object != nullptr ? owner_of(*object) : std::nullopt;
  return owner ? owner_key(owner->kind, metadata_of(*object).name_space, owner->reference->uid) : "";
}

}  // namespace

void Owners::follow(const Change& change) {
  if (change.before && change.after &&
      metadata_of(*change.before).owners == metadata_of(*change.after).owners)
    return;
  const Serial serial = metadata_of(change.latest()).created_in;
  if (const auto old = dependents_.find(owner_key(change.before.get())); old != dependents_.end()) {
    old->second.erase(serial);
    if (old->second.empty()) dependents_.erase(old);
  }
  if (std::string key = owner_key(change.after.get()); !key.empty()) {
    std::set<Serial>& dependents = dependents_[std::move(key)];
    dependents.insert(dependents.end(), serial);
  }
}

const std::set<Serial>& Owners::dependents_of(Kind kind, const NamespaceName& name_space,
                                              const Uid& owner) const {
  static const std::set<Serial> none;
  const auto found = dependents_.find(owner_key(kind, name_space, owner));
  return found == dependents_.end() ? none : found->second;
}

}  // namespace picket::sched
