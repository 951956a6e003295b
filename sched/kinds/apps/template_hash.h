#pragma once

#include "sched/model/objects/app.h"

namespace picket::sched {

// Only for names: templates are compared whole, so another release or architecture may hash differently.
std::string template_hash(const PodTemplate& pod, CollisionCount collisions);
// "NAME-HASH", with the name cut short if the whole would be longer than `length_max`.
ObjectName name_with_hash(const ObjectName& name, const std::string& hash, std::size_t length_max);
// The annotations of an app that its ReplicaSets and ControllerRevisions get too.
Labels annotations_for_revision(const Metadata& app);

}  // namespace picket::sched
