#pragma once

#include "sched/validation/field.h"

namespace picket::sched {

// Fills in a pod spec's defaults, and checks it.
Verdict<> normalize_spec(PodSpec& spec, const Field& at);
// The same for a pod or a template. `at` is the path of the parent of the metadata and the spec.
Verdict<> normalize_pod(const Metadata& metadata, PodSpec& spec, const Field& at);

// Ports, affinity, spreading and tolerations.
Verdict<> check_placement(const PodSpec& spec, const Field& at);
// Checks picket/placement, which asks for pods to be packed or spread.
Verdict<> check_placement(const Labels& annotations, const Field& at);
// The annotations that name a PodGroup or a queue.
Verdict<> check_membership(const Labels& annotations, const Field& at);
// Volumes, host names, groups and the sources of variables.
Verdict<> normalize_sources(PodSpec& spec, const Field& at);

Verdict<> check_node_selector(const NodeSelector& selector, const Field& at);
Verdict<> check_selector_terms(const LabelSelector& selector, const Field& at);
// Leaves out empty steps and dots, so that one place has one spelling, and refuses "..".
Result<> normalize_absolute(std::string& path);
Result<> normalize_relative(std::string& path);
Result<> normalize_mount_path(std::string& path);

Result<> check_config_key(std::string_view key);
Verdict<> check_class_name(const PriorityClassName& name, const Field& spec);
Verdict<> check_scheduler_name(const std::string& name, const Field& spec);
Verdict<> normalize_queue_name(QueueName& queue, const Field& spec);

}  // namespace picket::sched
