#include "agent/cli/objects/describe_screen.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "agent/codec/json.h"
#include "agent/codec/server_side_apply.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// In these, the keys are the user's own or resources' names, and stay as they are.
constexpr auto kMapFields =
    spellings("labels", "annotations", "nodeSelector", "matchLabels", "requests", "limits", "hard", "used",
              "capacity", "allocatable", "allocated", "deserved", "capability", "resource", "minResources",
              "minTaskMember", "min", "max", "default", "defaultRequest", "maxLimitRequestRatio", "room",
              "data", "binaryData", "plugins", "taskStatusCount", "controlledResources");

// "restartPolicy" is "Restart Policy".
std::string field_title(std::string_view key) {
  if (key == "uid") return "UID";
  if (key == "apiVersion") return "API Version";
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  std::string title;
  for (std::size_t i = 0; i < key.size(); ++i) {
    if (i > 0 && is_lower(key[i - 1]) && key[i] >= 'A' && key[i] <= 'Z') title += ' ';
    title += i == 0 && is_lower(key[i]) ? static_cast<char>(key[i] - 'a' + 'A') : key[i];
  }
  return title;
}

std::string value_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : print_json(value);
}

class Outline {
 public:
  std::string text;

  // With `as_item`, it starts with a dash.
  void add_members(const Json& object, std::size_t indent, bool titled, bool as_item = false) {
    std::size_t width = 0;
    const auto label_of = [&](const std::string& key) {
      return printable(titled ? field_title(key) : key) + ':';
    };
    for (const auto& [key, value] : object.items()) {
      if (value.is_primitive() || value.empty()) width = std::max(width, label_of(key).size());
    }
    for (const auto& [key, value] : object.items()) {
      const std::string margin = std::string(indent - (as_item ? 2 : 0), ' ') + (as_item ? "- " : "");
      as_item = false;
      if (value.is_primitive() || value.empty()) {
        add_lines(fmt::format("{}{:{}}  ", margin, label_of(key), width),
                  value.is_primitive() ? value_text(value) : "<none>");
        continue;
      }
      text += fmt::format("{}{}\n", margin, label_of(key));
      if (value.is_array()) {
        add_items(value, indent + 2);
      } else {
        add_members(value, indent + 2, std::ranges::count(kMapFields, key) == 0);
      }
    }
  }

 private:
  void add_items(const Json& list, std::size_t indent) {
    for (const Json& item : list) {
      if (item.is_object() && !item.empty()) {
        add_members(item, indent + 2, /*titled=*/true, /*as_item=*/true);
      } else {
        add_lines(std::string(indent, ' ') + "- ", value_text(item));
      }
    }
  }

  void add_lines(std::string lead, std::string_view value) {
    if (value.ends_with('\n')) value.remove_suffix(1);
    if (value.empty()) value = R"("")";
    for (const std::string_view line : split(value, '\n')) {
      text += fmt::format("{}{}\n", lead, printable(line));
      lead.assign(lead.size(), ' ');
    }
  }
};

void reduce_to_sizes(Json& values) {
  for (Json& value : values) {
    const std::string base64 = value_text(value);
    value = fmt::format("{} bytes", (base64.find_last_not_of('=') + 1) * 3 / 4);
  }
}

}  // namespace

std::string outline_of(const sched::Object& object) {
  const sched::Metadata& metadata = sched::metadata_of(object);
  Json whole = encode_object(object);
  Json shown = Json::object();
  shown["name"] = metadata.name.text;
  if (!metadata.name_space.empty()) shown["namespace"] = metadata.name_space.text;
  shown["kind"] = whole["kind"];
  if (metadata.created_at) shown["created"] = print_time(*metadata.created_at);
  if (metadata.deletion_deadline) shown["terminatingUntil"] = print_time(*metadata.deletion_deadline);
  for (const sched::OwnerReference& owner : metadata.owners) {
    if (owner.controller.value_or(false))
      shown["controlledBy"] = fmt::format("{}/{}", owner.kind, owner.name);
  }
  shown["labels"] = metadata.labels;
  shown["annotations"] = metadata.annotations;
  // Both repeat the manifest, and kubectl's has a Secret's values in it.
  shown["annotations"].erase(kAppliedAnnotation);
  shown["annotations"].erase(kLastAppliedAnnotation);

  for (const char* key : {"apiVersion", "kind", "metadata"}) whole.erase(key);
  shown.update(whole);
  if (sched::kind_of(object) == sched::Kind::kSecret && shown.contains("data"))
    reduce_to_sizes(shown["data"]);
  if (shown.contains("binaryData")) reduce_to_sizes(shown["binaryData"]);
  Outline outline;
  outline.add_members(shown, 0, /*titled=*/true);
  return outline.text;
}

}  // namespace picket::agent
