#include "sched/model/values/selector.h"

#include <algorithm>

#include "base/text.h"
#include "sched/model/values/names.h"

namespace picket::sched {
namespace {

// Splits at the commas that are outside parentheses.
std::vector<std::string_view> terms_of(std::string_view text) {
  std::vector<std::string_view> terms;
  std::size_t start = 0;
  bool inside = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(' || text[i] == ')') inside = text[i] == '(';
    if (text[i] != ',' || inside) continue;
    terms.push_back(trim(text.substr(start, i - start)));
    start = i + 1;
  }
  terms.push_back(trim(text.substr(start)));
  return terms;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trim(text.substr(prefix.size()));
  return true;
}

Result<LabelRequirement> parse_term(std::string_view term) {
  if (take(term, "!")) return LabelRequirement{std::string(term), Operator::kDoesNotExist};
  const std::string key(term.substr(0, term.find_first_of(" \t=!(<>")));
  std::string_view rest = trim(term.substr(key.size()));
  if (rest.empty()) return LabelRequirement{key, Operator::kExists};
  if (take(rest, "==") || take(rest, "=")) return LabelRequirement{key, Operator::kIn, {std::string(rest)}};
  if (take(rest, "!=")) return LabelRequirement{key, Operator::kNotIn, {std::string(rest)}};

  const bool negated = take(rest, "notin");
  if (!negated && !take(rest, "in")) return fail("expected =, ==, !=, in or notin after " + in_quotes(key));
  if (!take(rest, "(") || !rest.ends_with(')') || rest == ")") {
    return fail("expected values in parentheses, as in zone in (a,b)");
  }
  LabelRequirement requirement{key, negated ? Operator::kNotIn : Operator::kIn};
  rest.remove_suffix(1);
  for (const std::string_view value : split(rest, ',')) requirement.values.emplace_back(trim(value));
  return requirement;
}

Result<Selector> parse_terms(std::string_view text) {
  Selector selector;
  for (const std::string_view term : terms_of(text)) {
    LabelRequirement requirement = PICKET_TRY(parse_term(term));
    if (requirement.key.empty()) return fail("a label's key is missing");
    PICKET_TRY(check_label_key(requirement.key));
    for (const std::string& value : requirement.values) PICKET_TRY(check_label_value(value));
    selector.push_back(std::move(requirement));
  }
  return selector;
}

bool holds(const LabelRequirement& requirement, const Labels& labels) {
  const auto label = labels.find(requirement.key);
  const bool exists = label != labels.end();
  const bool listed = exists && std::ranges::count(requirement.values, label->second) > 0;
  switch (requirement.test) {
    case Operator::kIn:
      return listed;
    case Operator::kNotIn:
      return !listed;
    case Operator::kExists:
      return exists;
    case Operator::kDoesNotExist:
      return !exists;
    case Operator::kGt:
    case Operator::kLt: {
      if (!exists || requirement.values.size() != 1) return false;
      const auto value = parse_integer<std::int64_t>(label->second);
      const auto bound = parse_integer<std::int64_t>(requirement.values.front());
      return value && bound && (requirement.test == Operator::kGt ? *value > *bound : *value < *bound);
    }
  }
  return false;
}

}  // namespace

Result<Selector> parse_selector(std::string_view text) {
  if (trim(text).empty()) return Selector();
  return parse_terms(text).map_error([&](const Error& error) {
    return Error{fmt::format("{} is not a label selector: {}", in_quotes(text), error.message)};
  });
}

bool matches(const Selector& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const LabelRequirement& each) { return holds(each, labels); });
}

}  // namespace picket::sched
