#include "tests/agent/support/wire_schema.h"

#include <cxxabi.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <regex>
#include <set>

namespace picket::agent {
namespace {

using SchemaFields = std::map<int, WireSchema::Field>;

// In the list, `*` follows the type of a repeated field, and `@` precedes the label of a message.
class SchemaComparison {
 public:
  SchemaComparison(const WireSchema& schema, std::istream& list) : schema_(schema) {
    changes_.broken = schema.duplicates;
    int number = 0;
    for (std::string label, name, type; list >> label >> number >> name >> type;) {
      WireSchema::Field field{name, type.ends_with('*'), type, type.starts_with('@')};
      std::erase_if(field.type, [](char c) { return c == '*' || c == '@'; });
      if (field.is_message) labels_in_use_.insert(field.type);
      if (!listed_[label].emplace(number, field).second)
        changes_.broken.push_back(fmt::format("{} {}: is listed twice", label, number));
    }
    if (!list.eof()) changes_.broken.emplace_back("the list has a malformed line");
    for (const auto& [label, key] : schema.roots) {
      labels_in_use_.insert(label);
      labels_[key] = label;
    }
  }

  SchemaChanges run() {
    for (const auto& [label, key] : schema_.roots) compare_message(label, key);
    // Only now is it known which types already have a label.
    while (!unlisted_.empty()) {
      for (const auto& [label, number, field] : std::exchange(unlisted_, {}))
        add_unlisted(label, number, field);
    }
    for (const auto& [label, fields] : listed_) {
      if (!reached_.contains(label)) changes_.broken.push_back(label + ": is no longer stored or sent");
    }
    std::ranges::stable_sort(changes_.unlisted, {},
                             [](const std::string& line) { return line.substr(0, line.find(' ')); });
    return changes_;
  }

 private:
  static std::string type_text(const WireSchema::Field& field, const std::string& label) {
    return (field.is_message ? "@" + label : field.type) + (field.repeated ? "*" : "");
  }

  void compare_message(const std::string& label, const std::string& key) {
    if (!compared_.emplace(label, key).second) return;
    reached_.insert(label);
    labels_.try_emplace(key, label);
    const SchemaFields now = schema_.messages.contains(key) ? schema_.messages.at(key) : SchemaFields();
    const SchemaFields before = listed_.contains(label) ? listed_.at(label) : SchemaFields();
    for (const auto& [number, field] : before) compare_field(label, number, field, now);
    for (const auto& [number, field] : now) {
      if (!before.contains(number)) unlisted_.emplace_back(label, number, field);
    }
  }

  void compare_field(const std::string& label, int number, const WireSchema::Field& was,
                     const SchemaFields& now) {
    const auto report = [&](const std::string& what) {
      changes_.broken.push_back(fmt::format("{} {} {}: {}", label, number, was.name, what));
    };
    // A field that was dropped keeps its line, with this type, so that its number is never used again.
    if (was.type == "retired") return now.contains(number) ? report("is retired, and in use") : void();
    if (!now.contains(number)) return report("is gone");
    const WireSchema::Field& is = now.at(number);
    const auto moved = std::ranges::find(now, was.name, [](const auto& each) { return each.second.name; });
    if (is.name != was.name && moved != now.end())
      return report(fmt::format("now has the number {}", moved->first));
    if (type_text(is, was.type) != type_text(was, was.type))
      return report(fmt::format("was {}, and is {}", type_text(was, was.type),
                                type_text(is, short_type_name(is.type))));
    if (is.is_message) compare_message(was.type, is.type);
  }

  void add_unlisted(const std::string& label, int number, const WireSchema::Field& field) {
    if (field.is_message && !labels_.contains(field.type)) {
      std::string fresh = short_type_name(field.type);
      if (fresh.empty() || labels_in_use_.contains(fresh)) fresh = fmt::format("{}.{}", label, number);
      labels_in_use_.insert(fresh);
      compare_message(fresh, field.type);
    }
    const std::string type = type_text(field, field.is_message ? labels_.at(field.type) : "");
    changes_.unlisted.push_back(fmt::format("{} {} {} {}", label, number, field.name, type));
  }

  const WireSchema& schema_;
  std::map<std::string, SchemaFields> listed_;
  std::map<std::string, std::string> labels_;  // By the schema's key.
  std::set<std::string> labels_in_use_;
  std::set<std::string> reached_;
  std::set<std::pair<std::string, std::string>> compared_;
  std::vector<std::tuple<std::string, int, WireSchema::Field>> unlisted_;
  SchemaChanges changes_;
};

}  // namespace

std::string short_type_name(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string name = demangled ? demangled.get() : mangled;
  return name.find('<') != std::string::npos ? "" : name.substr(name.rfind(':') + 1);
}

void WireSchema::add_field(const std::string& message, int number, Field field) {
  if (field.name.empty()) field.name = "-";
  const auto [place, is_new] = messages[message].try_emplace(number, field);
  if (!is_new)
    duplicates.push_back(
        fmt::format("{} and {} share the number {}", place->second.name, field.name, number));
}

std::string WireSchema::member_at(const char* file, int line) {
  static const std::regex kMember(R"(, (?:self\.)?([\w.]+)\))");
  // ccache makes the path relative to the build folder, and tests run in the root.
  std::string_view path = file;
  while (path.starts_with("../")) path.remove_prefix(3);
  std::ifstream source{std::string(path)};
  std::string text;
  for (int each = 0; each < line; ++each) std::getline(source, text);
  std::smatch match;
  return std::regex_search(text, match, kMember) ? match.str(1) : "";
}

SchemaChanges compare(const WireSchema& schema, std::istream& list) {
  return SchemaComparison(schema, list).run();
}

}  // namespace picket::agent
