#pragma once

#include "sched/model/values/field.h"
#include "sched/validation/validate.h"

namespace picket::sched {

Result<> check_range(std::int64_t value, std::int64_t least, std::int64_t most);
Result<> check_no_nul(std::string_view text);
Result<> check_name(Kind kind, std::string_view name);
Verdict<> check_labels(const Labels& labels, const Field& at);
Verdict<> check_labels_and_annotations(const Metadata& metadata, const Field& at);
// The object's name or, if it has only a generateName, a sample of the names that would be generated.
std::string likely_name(const Metadata& metadata);

}  // namespace picket::sched
