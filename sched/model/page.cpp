#include "sched/model/page.h"

#include <algorithm>

#include "sched/model/descriptor.h"

namespace picket::sched {

Labels selectable_fields(const Object& object) {
  const Metadata& metadata = metadata_of(object);
  Labels fields{{"metadata.name", metadata.name.text}, {"metadata.namespace", metadata.name_space.text}};
  const auto is_owned = [&](const KindInfo& kind) { return kind.makes(kind_of(object)); };
  if (std::ranges::any_of(all_kinds(), is_owned)) {
    const std::optional<Owner> owner = owner_of(object);
    fields[kOwnerField] = owner ? owner->reference->uid.text : "";
  }
  descriptor_of(object).add_selectable(object, fields);
  return fields;
}

bool Page::admits(const Object& object) const {
  return (after.name.empty() || after < ref_of(object)) &&
         (field_selector.empty() || matches(field_selector, selectable_fields(object)));
}

}  // namespace picket::sched
