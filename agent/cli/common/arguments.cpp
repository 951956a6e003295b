#include "agent/cli/common/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "agent/codec/json.h"
#include "base/text.h"
#include "sched/validation/validate.h"

namespace picket::agent {
namespace {

std::string group_suffix(const sched::KindInfo& kind) {
  const std::size_t slash = kind.api_version.find('/');
  return slash == std::string_view::npos ? "" : fmt::format(".{}", kind.api_version.substr(0, slash));
}

// Hands over each KEY=VALUE of a list with commas, and refuses a key that `map` already has.
template <class Key, class Value>
Result<> add_pairs(std::string_view text, std::map<Key, Value>& map, std::string_view example,
                   const auto& parse) {
  for (const std::string_view pair : split(text, ',')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) {
      return fail(fmt::format("\"{}\" has no \"=\"; write it like {}", pair, example));
    }
    const Key key(trim(pair.substr(0, equals)));
    Value value = PICKET_TRY(parse(key, trim(pair.substr(equals + 1))));
    if (!map.emplace(key, std::move(value)).second) return fail(fmt::format("{} is given twice", key));
  }
  return {};
}

}  // namespace

Result<> add_resources(std::string_view text, sched::ResourceList& list) {
  return add_pairs(text, list, "cpu=4,memory=8Gi",
                   [](const sched::ResourceName& name, std::string_view value) -> Result<sched::Quantity> {
                     const sched::Quantity amount = PICKET_TRY(sched::Quantity::parse(value));
                     PICKET_TRY(sched::check_resource(name, amount));
                     return amount;
                   });
}

Result<> add_labels(std::string_view text, sched::Labels& labels) {
  return add_pairs(text, labels, "zone=a",
                   [](const std::string& key, std::string_view value) -> Result<std::string> {
                     PICKET_TRY(sched::check_label(key, value));
                     return std::string(value);
                   });
}

Result<sched::EnvVar> parse_variable(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals != std::string::npos) return sched::EnvVar{text.substr(0, equals), text.substr(equals + 1)};
  const char* own = std::getenv(text.c_str());
  if (own == nullptr) return fail(fmt::format("{0} is not set here; write {0}=VALUE", text));
  return sched::EnvVar{text, own};
}

Result<sched::Kind> parse_kind(std::string_view word) {
  std::vector<std::string_view> plurals;
  for (const sched::KindInfo& kind : sched::all_kinds()) {
    std::string bare = lower(word);
    const std::string_view version = kind.api_version.substr(kind.api_version.find('/') + 1);
    for (const std::string& suffix : {group_suffix(kind), fmt::format(".{}", version)}) {
      if (bare.ends_with(suffix)) bare.resize(bare.size() - suffix.size());
    }
    if (bare == kind.plural || bare == lower(name_of(kind.kind))) return kind.kind;
    for (const std::string_view name : split(kind.short_names, ',')) {
      if (bare == name || (name.size() > 2 && bare == fmt::format("{}s", name))) return kind.kind;
    }
    plurals.push_back(kind.plural);
  }
  std::string fix = likely_fix(word, plurals);
  if (fix.empty()) fix = "; picket has " + join({plurals.begin(), plurals.end()}, ", ");
  return fail(fmt::format("unknown kind \"{}\"{}", word, fix));
}

Result<std::vector<sched::Ref>> parse_targets(const std::vector<std::string>& words,
                                              const sched::NamespaceName& name_space) {
  std::vector<sched::Ref> targets;
  std::set<sched::Ref> seen;
  const auto add = [&](std::string_view kind_text, std::string_view name) -> Result<> {
    const sched::Kind kind = PICKET_TRY(parse_kind(kind_text));
    sched::Ref ref{kind, sched::info(kind).namespaced ? name_space : sched::NamespaceName(),
                   sched::ObjectName(name)};
    if (seen.insert(ref).second) targets.push_back(std::move(ref));
    return {};
  };
  if (words.empty()) return targets;
  // An unset variable in a script must not turn one name into all.
  if (std::ranges::any_of(words,
                          [](const std::string& word) { return word.empty() || word.back() == '/'; })) {
    return fail("a kind or a name is empty");
  }
  const bool typed = words.front().find('/') != std::string::npos;
  for (const std::string_view word : words) {
    const std::size_t slash = word.find('/');
    if ((slash != std::string_view::npos) != typed)
      return fail("give KIND NAME... or KIND/NAME..., not both");
    if (typed) PICKET_TRY(add(word.substr(0, slash), word.substr(slash + 1)));
  }
  if (typed) return targets;
  std::vector<std::string_view> kinds;
  for (const std::string_view kind : split(words.front(), ',')) {
    for (const std::string_view each : split(kind == "all" ? "pods,jobs,cronjobs" : kind, ','))
      kinds.push_back(each);
  }
  if (kinds.empty()) return fail("a kind or a name is empty");
  for (const std::string_view kind : kinds) {
    if (words.size() == 1) PICKET_TRY(add(kind, ""));
    for (std::size_t i = 1; i < words.size(); ++i) PICKET_TRY(add(kind, words[i]));
  }
  return targets;
}

std::string kind_word(sched::Kind kind) { return lower(name_of(kind)) + group_suffix(sched::info(kind)); }

std::string typed_name(const sched::Ref& ref) { return fmt::format("{}/{}", kind_word(ref.kind), ref.name); }

}  // namespace picket::agent
