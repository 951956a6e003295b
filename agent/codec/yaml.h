#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "agent/codec/json.h"

// Manifests as people write them.
namespace picket::agent {

using Line = Number<struct LineTag, std::size_t>;  // The first is 1.

struct YamlFault {
  Line line;
  std::string message;
};

struct YamlNode;

// One object of a file.
class YamlDocument {
 public:
  explicit YamlDocument(std::shared_ptr<const YamlNode> root) : root_(std::move(root)) {}

  [[nodiscard]] Json json() const;
  // Of a key at the top, such as `kind`. Empty if the key is missing, or holds no text.
  [[nodiscard]] std::string_view text_at(std::string_view key) const;
  [[nodiscard]] sched::Verdict<Decoded> decode(Validation validation) const;
  // Where a field such as spec.containers[0].resources.limits[cpu] is, or else the nearest that holds it.
  [[nodiscard]] Line line_of(std::string_view field) const;

 private:
  std::shared_ptr<const YamlNode> root_;
};

// Reads YAML or JSON. Empty documents are left out, and a List is replaced by its items.
Result<std::vector<YamlDocument>, YamlFault> parse_yaml(std::string_view text);

std::string print_yaml(const Json& json);

// The fault of a text that is JSON up to a comment. As YAML, the comment could pass for part of a value.
std::optional<YamlFault> find_json_comment(std::string_view text);

// Whether it holds U+0085, U+2028 or U+2029, which end a line in YAML 1.1 and not in JSON.
bool has_unicode_break(std::string_view text);

}  // namespace picket::agent
