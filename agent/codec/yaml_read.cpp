#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>

#include "agent/codec/yaml.h"
#include "base/check.h"
#include "base/text.h"

namespace picket::agent {

// An alias shares its anchor's node, so nothing is expanded until the limits are known to hold.
struct YamlNode {
  // A scalar stays text, since only its field can say whether 1.10 or `no` is a number, a flag or a word.
  enum class Shape : std::uint8_t { kNull, kText, kList, kMap };

  struct Child {
    std::string key;  // In a list, the index.
    Line line;
    std::shared_ptr<const YamlNode> node;
  };

  Shape shape = Shape::kNull;
  bool plain = false;
  Line line;
  std::string text;
  std::vector<Child> children;
  std::size_t height = 0;          // Levels of lists and maps.
  std::size_t expanded_bytes = 1;  // At least this many, were its aliases written out.
};

namespace {

using Shape = YamlNode::Shape;
using NodePtr = std::shared_ptr<const YamlNode>;
template <class T = void>
using Parsed = Result<T, YamlFault>;

tl::unexpected<YamlFault> fault_at(Line line, std::string message) {
  return fail(YamlFault{line, std::move(message)});
}

std::string text_of(const yaml_char_t* text) { return reinterpret_cast<const char*>(text); }

// Two bytes of text can stand for a node of two hundred, so a file's size is too loose a bound on memory.
constexpr std::size_t kMaxValues = 500'000;
constexpr const char* kMaxValuesFault = "more than the limit of 500000 values";

// So that one long line is not searched again for each of its scalars.
constexpr std::size_t kSearchedOfLine = 512;

constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
constexpr const char* kNoBreakSpaceFault =
    "bad YAML: a non-breaking space (U+00A0) stands where a plain space must; retype it";

// Whether one indents the line or follows its key, as in text that was copied from a web page.
bool misplaces_no_break_space(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" -"), line.size()));
  if (line.starts_with(kNoBreakSpace)) return true;
  const std::size_t end = line.find_first_of(": \"'#");
  return end != std::string_view::npos && line[end] == ':' && line.substr(end + 1).starts_with(kNoBreakSpace);
}

// For one of libyaml's problems, on a line with this text.
std::string_view syntax_fix(std::string_view problem, std::string_view line) {
  const auto is = [&](std::string_view words) { return problem.find(words) != std::string_view::npos; };
  if (is("did not find expected") && line.find("]:") != std::string_view::npos)
    return R"(; quote text that starts with "[")";
  if (is("expected key") || is("expected '-'")) return "; check this line's indentation and quotes";
  if (is("mapping values are not allowed")) {
    return R"(; check this line's indentation and the colon on the line before, or quote text that has ": ")";
  }
  if (is("expected ':'")) return "; a key needs a colon and a space after it";
  if (is("expected ','")) return "; close the bracket, or quote the text";
  if (is("cannot start any token")) return "; quote text that starts with @, ` or %";
  if (is("escape character") || is("hexdecimal")) return "; put text with a backslash in single quotes";
  if (is("<document start>")) return "; put a line of --- between objects";
  return {};
}

// Between { and }, a slip makes a key with no value, which would pass for a field that is not set.
std::string_view flow_slip(const YamlNode& key, const YamlNode& value) {
  if (!key.plain || !value.plain || !value.text.empty() || key.text.empty()) return {};
  if (key.text.find_first_of(":=") != std::string::npos) return "a key needs a colon and a space after it";
  if (key.text.front() < '0' || key.text.front() > '9') return {};
  return "between { and } a comma ends the value; write 1,5 as 1.5, and 1,000 as 1000";
}

// No fault quotes a value, which may be a Secret's.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {
    PICKET_CHECK(yaml_parser_initialize(&parser_));
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
  }
  Parser(const Parser&) = delete;
  ~Parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Parsed<std::vector<NodePtr>> documents() {
    std::vector<NodePtr> roots;
    while (PICKET_TRY(advance()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      PICKET_TRY(advance());
      NodePtr root = PICKET_TRY(counted_node(0));
      if (root->shape != Shape::kNull) roots.push_back(std::move(root));
    }
    return roots;
  }

 private:
  [[nodiscard]] Line line() const { return Line(event_.start_mark.line + 1); }

  // The start of a line, counted from 0 as libyaml does. Empty past the end.
  std::string_view line_text(std::size_t index) {
    for (; line_index_ > index; --line_index_) {
      line_start_ = text_.substr(0, line_start_ - 1).rfind('\n') + 1;
    }
    for (; line_index_ < index; ++line_index_) {
      const std::size_t end = text_.find('\n', line_start_);
      if (end == std::string_view::npos) return {};
      line_start_ = end + 1;
    }
    const std::string_view start = text_.substr(line_start_, kSearchedOfLine);
    return start.substr(0, start.find('\n'));
  }

  Parsed<yaml_event_type_t> advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) return syntax_fault();
    return event_.type;
  }

  [[nodiscard]] tl::unexpected<YamlFault> syntax_fault() {
    const std::string_view problem = parser_.problem != nullptr ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      const auto before = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n');
      return fault_at(Line(static_cast<std::size_t>(before) + 1),
                      fmt::format("this is not UTF-8 text: {}", problem));
    }
    const yaml_mark_t& at = parser_.problem_mark;
    if (at.column < line_text(at.line).size() && line_text(at.line)[at.column] == '\t') {
      return fault_at(Line(at.line + 1), "bad YAML: a tab cannot indent; use spaces");
    }
    const std::size_t context = parser_.context != nullptr ? parser_.context_mark.line : at.line;
    // A key that lacks its space runs on, so the fault may show only on the next line.
    for (const std::size_t suspect : {context, at.line - 1, at.line}) {
      if (misplaces_no_break_space(line_text(suspect)))
        return fault_at(Line(suspect + 1), kNoBreakSpaceFault);
    }
    for (const std::size_t suspect : {std::size_t{0}, context, at.line - 1, at.line}) {
      if (trim(line_text(suspect)).starts_with("//"))
        return fault_at(Line(suspect + 1), "bad YAML: a comment starts with #, not //");
    }
    if (trim(line_text(context)).starts_with("```")) {
      return fault_at(Line(context + 1), "bad YAML: ``` is a Markdown fence; remove the line");
    }
    const std::size_t last_line =
        static_cast<std::size_t>(std::ranges::count(text_, '\n')) + (text_.ends_with('\n') ? 0 : 1);
    std::string message = fmt::format("bad YAML: {}", problem);
    if (parser_.context != nullptr) {
      message += fmt::format(" {} that starts on line {}", parser_.context, std::min(context + 1, last_line));
    }
    message += syntax_fix(problem, line_text(at.line));
    return fault_at(Line(std::min(at.line + 1, last_line)), message);
  }

  // Reads the node that starts at the current event, beneath `depth` lists and maps.
  Parsed<NodePtr> node(std::size_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) return alias(depth);
    const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
    const bool is_map = event_.type == YAML_MAPPING_START_EVENT;
    const yaml_char_t* anchor = is_map ? event_.data.mapping_start.anchor : event_.data.sequence_start.anchor;
    if (is_scalar) anchor = event_.data.scalar.anchor;
    const std::string name = anchor != nullptr ? text_of(anchor) : "";

    auto made = std::make_shared<YamlNode>();
    made->line = line();
    const std::size_t bytes_before = expanded_bytes_++;
    if (is_scalar) {
      PICKET_TRY(scalar(*made));
    } else {
      PICKET_TRY(check_depth(depth + 1));
      PICKET_TRY(is_map ? map(*made, depth + 1) : list(*made, depth + 1));
      for (const auto& child : made->children) made->height = std::max(made->height, child.node->height);
      ++made->height;
    }
    made->expanded_bytes = expanded_bytes_ - bytes_before;
    PICKET_TRY(check_expanded());
    if (!name.empty()) anchors_[name] = made;
    return made;
  }

  [[nodiscard]] Parsed<> check_depth(std::size_t depth) const {
    if (depth <= kMaxDepth) return {};
    return fault_at(line(), fmt::format("nested deeper than the limit of {}", kMaxDepth));
  }

  [[nodiscard]] Parsed<> check_expanded() const {
    if (!has_alias_ || expanded_bytes_ <= kMaxDocumentBytes) return {};
    return fault_at(line(), "larger than the limit of 4 MiB once its aliases are expanded");
  }

  // Any node but a key.
  Parsed<NodePtr> counted_node(std::size_t depth) {
    if (++values_ > kMaxValues) return fault_at(line(), kMaxValuesFault);
    return node(depth);
  }

  Parsed<NodePtr> alias(std::size_t depth) {
    const std::string name = text_of(event_.data.alias.anchor);
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      return fault_at(
          line(), R"(an alias has no anchor before it in this document; quote text that starts with "*")");
    }
    PICKET_TRY(check_depth(depth + found->second->height));
    expanded_bytes_ += found->second->expanded_bytes;
    has_alias_ = true;
    PICKET_TRY(check_expanded());
    return found->second;
  }

  Parsed<> scalar(YamlNode& made) {
    constexpr auto kNulls = spellings("", "~", "null", "Null", "NULL");
    constexpr auto kTags = spellings("!", YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG);
    const auto& data = event_.data.scalar;
    const std::string tag = data.tag != nullptr ? text_of(data.tag) : "";
    if (!tag.empty() && tag != YAML_NULL_TAG && std::ranges::count(kTags, tag) == 0) {
      return fault_at(line(), R"(unknown tag; quote text that starts with "!")");
    }
    if (data.anchor != nullptr && data.length == 0 && data.style == YAML_PLAIN_SCALAR_STYLE)
      return fault_at(line(), R"(an anchor names nothing; quote text that starts with "&")");
    made.text.assign(reinterpret_cast<const char*>(data.value), data.length);
    made.plain = data.style == YAML_PLAIN_SCALAR_STYLE && tag.empty();
    if (made.plain && made.text.find(kNoBreakSpace) != std::string::npos) {
      for (std::size_t index = event_.start_mark.line; index <= event_.end_mark.line; ++index) {
        if (misplaces_no_break_space(line_text(index))) return fault_at(Line(index + 1), kNoBreakSpaceFault);
      }
    }
    const bool null = tag == YAML_NULL_TAG || (made.plain && std::ranges::count(kNulls, made.text) != 0);
    made.shape = null ? Shape::kNull : Shape::kText;
    expanded_bytes_ += made.text.size();
    return {};
  }

  Parsed<> list(YamlNode& made, std::size_t depth) {
    made.shape = Shape::kList;
    while (PICKET_TRY(advance()) != YAML_SEQUENCE_END_EVENT) {
      const Line at = line();
      NodePtr item = PICKET_TRY(counted_node(depth));
      made.children.push_back({std::to_string(made.children.size()), at, std::move(item)});
    }
    return {};
  }

  Parsed<> map(YamlNode& made, std::size_t depth) {
    made.shape = Shape::kMap;
    const bool in_braces = event_.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    std::map<std::string, Line> seen;
    std::vector<YamlNode::Child> merged;
    while (PICKET_TRY(advance()) != YAML_MAPPING_END_EVENT) {
      const Line at = line();
      const NodePtr key = PICKET_TRY(node(depth));
      if (key->height != 0) return fault_at(at, "a key must be text; quote a value that starts with \"{\"");
      PICKET_TRY(advance());
      NodePtr value = PICKET_TRY(counted_node(depth));
      if (const std::string_view slip = flow_slip(*key, *value); in_braces && !slip.empty()) {
        const std::string after =
            made.children.empty() ? "" : fmt::format(" after \"{}\"", made.children.back().key);
        return fault_at(at, fmt::format("bad YAML: an entry{} has no value: {}", after, slip));
      }
      if (key->plain && key->text == "<<") {
        PICKET_TRY(merge(*value, at, merged));
      } else if (const auto [first, fresh] = seen.emplace(key->text, at); fresh) {
        made.children.push_back({key->text, at, std::move(value)});
      } else {
        const bool starts_object = depth == 1 && (key->text == "apiVersion" || key->text == "kind");
        return fault_at(at,
                        fmt::format("duplicate key \"{}\", first on line {}; {}", key->text, first->second,
                                    starts_object ? "put a line of --- between objects" : "keep only one"));
      }
    }
    // A map's own keys win, and then those that were merged first.
    for (YamlNode::Child& child : merged) {
      if (seen.emplace(child.key, child.line).second) made.children.push_back(std::move(child));
    }
    return {};
  }

  static Parsed<> merge(const YamlNode& from, Line at, std::vector<YamlNode::Child>& merged) {
    if (from.shape == Shape::kMap) {
      merged.insert(merged.end(), from.children.begin(), from.children.end());
    } else if (from.shape == Shape::kList) {
      for (const auto& child : from.children) PICKET_TRY(merge(*child.node, at, merged));
    } else {
      return fault_at(at, "<< merges a map or a list of maps, as in <<: *defaults");
    }
    return {};
  }

  std::string_view text_;
  std::size_t line_index_ = 0;  // Where line_text() last was, and goes on from.
  std::size_t line_start_ = 0;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, NodePtr> anchors_;
  std::size_t expanded_bytes_ = 0;
  bool has_alias_ = false;
  std::size_t values_ = 0;
};

Json json_of(const YamlNode& node) {
  if (node.shape == Shape::kNull) return nullptr;
  if (node.shape == Shape::kText) return node.text;
  if (node.shape == Shape::kList) {
    Json items = Json::array();
    for (const auto& child : node.children) items.push_back(json_of(*child.node));
    return items;
  }
  JsonMembers members;
  for (const auto& child : node.children) members.emplace_back(child.key, json_of(*child.node));
  return object_of(std::move(members));
}

std::size_t values_in(const Json& json) {
  std::size_t count = 1;
  if (json.is_structured()) {
    for (const Json& item : json) count += values_in(item);
  }
  return count;
}

// YAML allows a byte-order mark before each document, as `cat` leaves them, and libyaml only before the
// first.
std::string without_later_marks(std::string_view text) {
  constexpr std::string_view kMarkedLine = "\n\xef\xbb\xbf";
  std::string kept;
  for (std::size_t at = text.find(kMarkedLine); at != text.npos; at = text.find(kMarkedLine)) {
    kept += text.substr(0, at + 1);
    text.remove_prefix(at + kMarkedLine.size());
  }
  return kept += text;
}

NodePtr node_of(const Json& json) {
  auto node = std::make_shared<YamlNode>();
  node->line = Line(1);
  if (json.is_structured()) {
    node->shape = json.is_array() ? Shape::kList : Shape::kMap;
    for (const auto& item : json.items())
      node->children.push_back({item.key(), Line(1), node_of(item.value())});
  } else if (!json.is_null()) {
    node->shape = Shape::kText;
    node->text = json.is_string() ? json.get<std::string>() : print_json(json);
  }
  return node;
}

const YamlNode* child_of(const YamlNode& node, std::string_view key) {
  const auto found = std::ranges::find(node.children, key, &YamlNode::Child::key);
  return found != node.children.end() ? found->node.get() : nullptr;
}

void add_objects(const NodePtr& node, std::vector<YamlDocument>& documents) {
  const YamlNode* kind = child_of(*node, "kind");
  const YamlNode* items = child_of(*node, "items");
  if (kind != nullptr && kind->text.ends_with("List") && items != nullptr &&
      (items->shape == Shape::kList || items->shape == Shape::kNull)) {
    for (const auto& item : items->children) add_objects(item.node, documents);
  } else if (node->shape != Shape::kNull) {
    documents.emplace_back(node);
  }
}

}  // namespace

Json YamlDocument::json() const { return json_of(*root_); }

std::string_view YamlDocument::text_at(std::string_view key) const {
  const YamlNode* value = child_of(*root_, key);
  return value != nullptr ? std::string_view(value->text) : std::string_view();
}

sched::Verdict<Decoded> YamlDocument::decode(Validation validation) const {
  return decode_manifest(json(), validation);
}

Line YamlDocument::line_of(std::string_view field) const {
  const YamlNode* node = root_.get();
  Line line = node->line;
  while (!field.empty()) {
    const bool bracketed = field.front() == '[';
    if (bracketed || field.front() == '.') field.remove_prefix(1);
    const std::string_view key = field.substr(0, field.find_first_of(bracketed ? "]" : ".["));
    field.remove_prefix(std::min(field.size(), key.size() + (bracketed ? 1 : 0)));
    const auto child = std::ranges::find(node->children, key, &YamlNode::Child::key);
    if (child == node->children.end()) break;
    node = child->node.get();
    line = child->line;
  }
  return line;
}

bool has_unicode_break(std::string_view text) {
  return std::ranges::any_of(spellings("\u0085", "\u2028", "\u2029"),
                             [&](std::string_view each) { return text.find(each) != text.npos; });
}

Result<std::vector<YamlDocument>, YamlFault> parse_yaml(std::string_view text) {
  if (text.size() > kMaxDocumentBytes) return fault_at(Line(), "larger than the limit of 4 MiB");
  std::vector<YamlDocument> documents;
  if (text.empty()) return documents;
  if (std::optional<YamlFault> comment = find_json_comment(text)) return fail(std::move(*comment));
  const auto roots = Parser(without_later_marks(text)).documents();
  if (roots && !(has_unicode_break(text) && parse_json(text))) {
    for (const NodePtr& root : *roots) add_objects(root, documents);
  } else if (const sched::Verdict<Json> json = parse_json(text)) {
    if (values_in(*json) > kMaxValues) return fault_at(Line(1), kMaxValuesFault);
    add_objects(node_of(*json), documents);  // Some JSON is not YAML 1.1: an escaped emoji, for one.
  } else {
    return fail(roots.error());
  }
  return documents;
}

}  // namespace picket::agent
