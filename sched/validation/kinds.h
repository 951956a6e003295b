#pragma once

#include "sched/validation/field.h"

// Each fills in the defaults of one kind, and checks all of it but its metadata.
namespace picket::sched {

Verdict<> normalize_kind(VolcanoCronJob& cron_job);
Verdict<> normalize_kind(Namespace& name_space);
Verdict<> normalize_kind(Node& node);
Verdict<> normalize_kind(Pod& pod);
Verdict<> normalize_kind(VolcanoJob& job);
Verdict<> normalize_kind(PodGroup& group);
Verdict<> normalize_kind(Queue& queue);
Verdict<> normalize_kind(ResourceQuota& quota);
Verdict<> normalize_kind(LimitRange& range);
Verdict<> normalize_kind(PriorityClass& given);
Verdict<> normalize_kind(ConfigMap& map);
Verdict<> normalize_kind(Secret& secret);
// For a kind whose types say all that there is to check.
Verdict<> normalize_kind(auto& /*object*/) { return {}; }

// Ports, affinity, spreading and tolerations; and the annotation that asks to be packed or spread.
Verdict<> check_placement(const PodSpec& spec, const Field& at);
Verdict<> check_placement(const Labels& annotations, const Field& at);
Verdict<> check_plugins(const VolcanoJob& job);
Verdict<> normalize_spec(PodSpec& spec, const Field& at);
// Volumes, host names, groups and the sources of variables.
Verdict<> normalize_sources(PodSpec& spec, const Field& at);
Result<> check_config_key(std::string_view key);
Verdict<> check_class_name(const PriorityClassName& name, const Field& spec);
Verdict<> check_scheduler_name(const std::string& name, const Field& spec);

}  // namespace picket::sched
