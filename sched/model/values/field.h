#pragma once

#include "base/text.h"
#include "sched/model/values/names.h"
#include "sched/model/values/refusal.h"

namespace picket::sched {

// The path of a field in an object. Its refusals do not name the object: normalize() adds its name.
struct Field {
  std::string path;

  Field operator/(std::string_view member) const {
    return {path.empty() ? std::string(member) : fmt::format("{}.{}", path, member)};
  }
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

}  // namespace picket::sched
