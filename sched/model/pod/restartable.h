#pragma once

#include "sched/model/object.h"

// Whether a pod's author allows picket to stop it and redo its work, without an admin's say.
namespace picket::sched {

// By picket/requeue, volcano.sh/preemptable, or a policy that restarts on PodFailed or PodEvicted.
bool is_restartable(const VolcanoJob& job, const Role& role);
// `owner` is the pod's Job or PodGroup, or else the pod itself.
bool is_restartable(const Object& owner, const Pod& pod);

// Whether volcano.sh/preemptable is "false", as an annotation or a label.
bool is_protected(const Metadata& metadata);
// Whether `picket run` follows the output of a pod with this metadata.
bool is_attached(const Metadata& metadata);
// Whether the policy lists the event, or `*`.
bool lists_event(const Policy& policy, JobEvent event);

}  // namespace picket::sched
