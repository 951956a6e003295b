#include "agent/api/objects/field_selector.h"

#include "base/text.h"
#include "sched/model/page.h"
#include "sched/model/values/names.h"

namespace picket::agent {

sched::Verdict<sched::Selector> parse_label_selector(std::string_view text) {
  Result<sched::Selector> labels = sched::parse_selector(text);
  if (!labels) return sched::refuse(sched::Reason::kBadRequest, "labelSelector: " + labels.error().message);
  return std::move(*labels);
}

sched::Verdict<sched::Selector> parse_field_selector(std::string_view text, sched::Kind kind) {
  const sched::Labels known = sched::selectable_fields(sched::blank(kind));
  sched::Selector selector;
  for (const std::string_view term : split(text, ',')) {
    const std::size_t equals = term.find('=');
    std::string_view path = term.substr(0, equals);
    const bool negated = path.ends_with('!');
    if (negated) path.remove_suffix(1);
    const std::string key(trim(path));
    if (equals == std::string_view::npos || !known.contains(key)) {
      std::vector<std::string> paths;
      paths.reserve(known.size());
      for (const auto& [each, value] : known) paths.push_back(each);
      return sched::refuse(sched::Reason::kBadRequest,
                           fmt::format("fieldSelector: {} is not FIELD=VALUE or FIELD!=VALUE, with one of {}",
                                       sched::in_quotes(term), join(paths, ", ")));
    }
    std::string_view value = term.substr(equals + 1);
    if (value.starts_with('=')) value.remove_prefix(1);
    selector.push_back(
        {key, negated ? sched::Operator::kNotIn : sched::Operator::kIn, {std::string(trim(value))}});
  }
  return selector;
}

std::vector<sched::Object> select_objects(const std::vector<sched::Object>& objects,
                                          const sched::Selector& fields) {
  std::vector<sched::Object> selected;
  for (const sched::Object& object : objects) {
    if (sched::matches(fields, sched::selectable_fields(object))) selected.push_back(object);
  }
  return selected;
}

}  // namespace picket::agent
