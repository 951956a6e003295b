#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sched/model/object.h"
#include "sched/model/values/duration.h"

// Parsers for the arguments of commands.
namespace picket::agent {

using sched::parse_duration;

// "cpu=4,memory=8Gi".
Result<> add_resources(std::string_view text, sched::ResourceList& list);
// "zone=a,disk=ssd".
Result<> add_labels(std::string_view text, sched::Labels& labels);
// "KEY=VALUE", or "KEY" for the caller's own value.
Result<sched::EnvVar> parse_variable(const std::string& text);

// "pod", "pods", "po", "Pod" or "job.batch.volcano.sh".
Result<sched::Kind> parse_kind(std::string_view word);
// KIND[,KIND...] [NAME...], or KIND/NAME... A kind alone gives a Ref with an empty name.
Result<std::vector<sched::Ref>> parse_targets(const std::vector<std::string>& words,
                                              const sched::NamespaceName& name_space);

// As kubectl prints them: "pod", "job.batch.volcano.sh"; "pod/web".
std::string kind_word(sched::Kind kind);
std::string typed_name(const sched::Ref& ref);

}  // namespace picket::agent
