#pragma once

#include "sched/model/object.h"
#include "sched/model/values/selector.h"

namespace picket::sched {

// A field selector for the UID of the object's owner_of(). Unlike a label, no caller can set it on a pod.
inline constexpr const char* kOwnerField = "metadata.ownerUID";

// What a field selector may test, by path.
Labels selectable_fields(const Object& object);

// One page of a list, in order of namespace and name. The default Page is the whole list.
struct Page {
  Selector field_selector;
  Ref after;
  std::uint32_t limit = 0;  // Of objects. Zero for none.
  bool bounded = false;     // The page may end early, so that it takes little time and memory.

  [[nodiscard]] bool admits(const Object& object) const;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.field_selector);
    visit.internal(2, self.after);
    visit.internal(3, self.limit);
    visit.internal(4, self.bounded);
  }
};

struct Listing {
  std::vector<Object> objects;
  std::optional<Ref> resume_after;  // Set if a bounded page has ended early.
};

}  // namespace picket::sched
