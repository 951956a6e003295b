#include <nlohmann/json.hpp>
#include <yaml.h>

#include <algorithm>

#include "agent/codec/yaml.h"
#include "base/check.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// Whether some YAML reader would take the text, bare, for a null, a flag, a number or a time.
bool needs_quotes(std::string text) {
  constexpr auto kWords = spellings("", "~", "null", "true", "false", "yes", "no", "on", "off", "y", "n",
                                    "<<", "=", ".inf", "+.inf", "-.inf", ".nan");
  text = lower(text);
  if (std::ranges::count(kWords, text) != 0) return true;
  const std::size_t first = text.find_first_not_of("+-.");
  return first != std::string::npos && text[first] >= '0' && text[first] <= '9' &&
         text.find_first_not_of("0123456789abcdefxotz_.:+- ") == std::string::npos;
}

int append(void* text, unsigned char* bytes, std::size_t size) {
  static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
  return 1;
}

int add_scalar(yaml_document_t& document, const std::string& text, bool quoted) {
  return yaml_document_add_scalar(&document, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
                                  static_cast<int>(text.size()),
                                  quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

int add_text(yaml_document_t& document, const std::string& text) {
  // Bare, a line's end would be folded, and a non-breaking space refused as a slip of copying.
  const bool fragile =
      text.find('\n') != text.npos || has_unicode_break(text) || text.find("\u00a0") != text.npos;
  return add_scalar(document, text, needs_quotes(text) || fragile);
}

int add_node(yaml_document_t& document, const Json& json) {
  if (json.is_string()) return add_text(document, json.get_ref<const std::string&>());
  if (json.is_primitive()) return add_scalar(document, print_json(json), /*quoted=*/false);
  if (json.is_array()) {
    const int list = yaml_document_add_sequence(&document, nullptr, YAML_BLOCK_SEQUENCE_STYLE);
    for (const Json& item : json)
      yaml_document_append_sequence_item(&document, list, add_node(document, item));
    return list;
  }
  const int map = yaml_document_add_mapping(&document, nullptr, YAML_BLOCK_MAPPING_STYLE);
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    yaml_document_append_mapping_pair(&document, map, add_text(document, key), add_node(document, value));
  }
  return map;
}

}  // namespace

std::string print_yaml(const Json& json) {
  yaml_document_t document;
  PICKET_CHECK(yaml_document_initialize(&document, nullptr, nullptr, nullptr, 1, 1));
  add_node(document, json);

  std::string text;
  yaml_emitter_t emitter;
  PICKET_CHECK(yaml_emitter_initialize(&emitter));
  yaml_emitter_set_output(&emitter, append, &text);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, -1);
  PICKET_CHECK(yaml_emitter_dump(&emitter, &document));  // Frees the document.
  yaml_emitter_delete(&emitter);
  return text;
}

}  // namespace picket::agent
