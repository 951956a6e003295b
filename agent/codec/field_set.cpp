#include "agent/codec/field_set.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "agent/codec/json.h"
#include "base/text.h"

namespace picket::agent {
namespace {

constexpr const char* kItself = ".";

FieldSet field_set_in(const Json& json) {
  if (!json.is_object()) return {};
  FieldSet set{.member = json.empty()};
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    set.member |= key == kItself;
    if (key.size() > 1) set.put(key, field_set_in(value));
  }
  return set;
}

Json field_set_json(const FieldSet& set) {
  JsonMembers members;
  if (set.member && !set.children.empty()) members.emplace_back(kItself, Json::object());
  for (const auto& [key, child] : set.children) members.emplace_back(key, field_set_json(child));
  return object_of(std::move(members));
}

std::string path_step(const std::string& key) {
  const sched::Verdict<Json> item = key.starts_with("k:") ? parse_json(key.substr(2)) : Json();
  if (!item || !item->is_object()) return '.' + key.substr(2);
  std::vector<std::string> parts;
  for (const auto& [name, value] : item->get_ref<const Json::object_t&>())
    parts.push_back(fmt::format("{}={}", name, print_json(value)));
  return fmt::format("[{}]", join(parts, ","));
}

}  // namespace

FieldSet FieldSet::parse(const sched::FieldSetText& text) {
  return {field_set_in(parse_json(text.text).value_or(Json())).children};
}

sched::FieldSetText FieldSet::text() const { return sched::FieldSetText(print_json(field_set_json(*this))); }

std::vector<std::string> FieldSet::paths() const {
  constexpr std::size_t kListedMax = 20;
  std::vector<std::string> all(member ? 1 : 0);
  for (auto each = children.begin(); each != children.end() && all.size() < kListedMax; ++each) {
    for (const std::string& rest : each->second.paths()) all.push_back(path_step(each->first) + rest);
  }
  return all;
}

const FieldSet& FieldSet::at(const std::string& key) const {
  static const FieldSet none;
  const auto found = children.find(key);
  return found == children.end() ? none : found->second;
}

void FieldSet::put(const std::string& key, FieldSet child) {
  if (!child.empty()) children[key] = std::move(child);
}

void FieldSet::add(const FieldSet& other) {
  member |= other.member;
  for (const auto& [key, child] : other.children) children[key].add(child);
}

void FieldSet::remove(const FieldSet& other) {
  member &= !other.member;
  for (const auto& [key, child] : other.children) {
    const auto own = children.find(key);
    if (own == children.end()) continue;
    own->second.remove(child);
    if (own->second.empty()) children.erase(own);
  }
}

FieldSet FieldSet::shared_with(const FieldSet& other) const {
  FieldSet both{.member = member && other.member};
  for (const auto& [key, child] : children) {
    if (other.children.contains(key)) both.put(key, child.shared_with(other.at(key)));
  }
  return both;
}

}  // namespace picket::agent
