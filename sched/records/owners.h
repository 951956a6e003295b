#pragma once

#include <set>
#include <unordered_map>

#include "sched/model/step.h"

namespace picket::sched {

// The objects that each owner has, by owner_of(). Cascading deletes, controllers, `why` and logs all go by
// it.
class Owners {
 public:
  void follow(const Change& change);

  // The oldest first, tombstones included.
  [[nodiscard]] const std::set<Serial>& dependents_of(Kind kind, const NamespaceName& name_space,
                                                      const Uid& owner) const;

 private:
  // By kind, namespace and UID, since a caller's reference may lie about the first two.
  std::unordered_map<std::string, std::set<Serial>> dependents_;
};

}  // namespace picket::sched
