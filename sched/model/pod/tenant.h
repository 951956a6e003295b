#pragma once

#include "sched/model/pod/pod_spec.h"

namespace picket::sched {

// A caller who is confined to what its namespace grants.
struct Tenant {
  UserId user;
  std::vector<GroupId> groups;  // The groups that the tenant's manifests may name.

  bool operator==(const Tenant&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.user);
    visit.internal(2, self.groups);
  }
};

using Author = std::optional<Tenant>;  // Who makes a write. Nothing for an admin.

}  // namespace picket::sched
