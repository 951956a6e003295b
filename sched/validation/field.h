#pragma once

#include "base/text.h"
#include "sched/model/values/names.h"
#include "sched/validation/validate.h"

namespace picket::sched {

// A place in an object. Until normalize() adds the object's name, a refusal says only what is wrong there.
struct Field {
  std::string path;

  Field operator/(std::string_view member) const { return {fmt::format("{}.{}", path, member)}; }
  Field operator[](std::size_t index) const { return {fmt::format("{}[{}]", path, index)}; }
  Field operator[](const std::string& key) const {
    return {fmt::format("{}[{}]", path, key.size() > 2 * kNameLengthMax ? "..." : printable(key))};
  }

  [[nodiscard]] Verdict<> invalid(std::string why) const {
    return refuse(Reason::kInvalid, std::move(why), path);
  }
  [[nodiscard]] Verdict<> check(const Result<>& result) const {
    return result ? Verdict<>() : invalid(result.error().message);
  }
};

Result<> check_range(std::int64_t value, std::int64_t least, std::int64_t most);
Result<> check_no_nul(std::string_view text);
Result<> check_name(Kind kind, std::string_view name);
Verdict<> check_labels(const Labels& labels, const Field& at);
Verdict<> check_labels_and_annotations(const Metadata& metadata, const Field& at);
// The name, or one like those that will be generated.
std::string likely_name(const Metadata& metadata);

}  // namespace picket::sched
