#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sched/model/values/metadata.h"

namespace picket::sched {

enum class Operator : std::uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };
constexpr auto names(Operator) { return spellings("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"); }

struct LabelRequirement {
  std::string key;
  Operator test = Operator::kIn;
  std::vector<std::string> values;
  Unread unread;

  bool operator==(const LabelRequirement&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "key", self.key);
    visit(2, "operator", self.test);
    visit(3, "values", self.values);
  }
};

using Selector = std::vector<LabelRequirement>;  // All must hold.

// As in kubectl's -l: "app=web,tier!=db,zone in (a,b),!spot".
Result<Selector> parse_selector(std::string_view text);
bool matches(const Selector& selector, const Labels& labels);

}  // namespace picket::sched
