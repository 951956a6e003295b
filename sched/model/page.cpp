#include "sched/model/page.h"

#include <algorithm>

namespace picket::sched {

Labels selectable_fields(const Object& object) {
  const Metadata& metadata = metadata_of(object);
  Labels fields{{"metadata.name", metadata.name.text}, {"metadata.namespace", metadata.name_space.text}};
  const auto is_owned = [&](const KindInfo& kind) { return kind.makes(kind_of(object)); };
  if (std::ranges::any_of(all_kinds(), is_owned)) {
    const std::optional<Owner> owner = owner_of(object);
    fields[kOwnerField] = owner ? owner->reference->uid.text : "";
  }
  if (const auto* pod = object_cast<Pod>(&object)) {
    fields["spec.nodeName"] = pod->spec.node.text;
    fields["status.phase"] = name_of(pod->status.phase);
  }
  if (const auto* event = object_cast<Event>(&object)) {
    fields["involvedObject.apiVersion"] = event->subject.api_version;
    fields["involvedObject.kind"] = event->subject.kind;
    fields["involvedObject.name"] = event->subject.name.text;
    fields["involvedObject.namespace"] = event->subject.name_space.text;
    fields["involvedObject.uid"] = event->subject.uid.text;
    fields["reason"] = event->reason;
    fields["type"] = name_of(event->type);
  }
  return fields;
}

bool Page::admits(const Object& object) const {
  return (after.name.empty() || after < ref_of(object)) &&
         (field_selector.empty() || matches(field_selector, selectable_fields(object)));
}

}  // namespace picket::sched
