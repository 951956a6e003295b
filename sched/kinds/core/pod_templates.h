#pragma once

#include "sched/model/descriptor.h"

// What the kinds with one pod template have in common.
namespace picket::sched {

// The template's annotations, and those of its owner that say how pods are scheduled.
Labels pod_annotations(const Metadata& owner, const PodTemplate& pod);
// `at` is the path of the parent of the owner's metadata and spec.
Submission submission_of(const Metadata& owner, PodTemplate& pod, const Field& at);
// The wide columns of `kubectl get`.
Cells template_cells(const PodTemplate& pod, const std::optional<LabelSelector>& selector);

}  // namespace picket::sched
