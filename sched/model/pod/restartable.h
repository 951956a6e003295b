#pragma once

#include "sched/model/values/metadata.h"

// The marks by which a pod's author allows picket to stop the pod and redo its work, or forbids that.
namespace picket::sched {

// With the value "true" on a job, its pods are restartable.
inline constexpr const char* kRequeueAnnotation = "picket/requeue";

// Whether volcano.sh/preemptable is "true", as an annotation or a label.
bool is_preemptable(const Metadata& metadata);
// Whether volcano.sh/preemptable is "false".
bool is_protected(const Metadata& metadata);
bool is_requeued(const Metadata& job);
// Whether `picket run` follows the output of a pod with this metadata.
bool is_attached(const Metadata& metadata);

}  // namespace picket::sched
