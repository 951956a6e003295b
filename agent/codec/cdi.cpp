#include "agent/codec/cdi.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/sysmacros.h>

#include <algorithm>
#include <set>

#include "agent/codec/yaml.h"
#include "base/text.h"
#include "sched/model/values/names.h"

namespace picket::agent {
namespace {

constexpr auto kCdiVersions = spellings("0.3.", "0.4.", "0.5.", "0.6.", "0.7.", "0.8.", "1.0.", "1.1.");
constexpr auto kHookNames =
    spellings("prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop");

bool is_cdi_kind(std::string_view text) {
  return text.find('/') != std::string_view::npos && sched::check_label_key(text);
}

bool is_cdi_device(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.' || letter == ':';
  });
}

// A place in a spec. Reading goes on past a fault, with empty values, and the first fault is kept.
class CdiField {
 public:
  CdiField(const Json& value, std::string path, std::optional<Warning>& fault)
      : value_(value), path_(std::move(path)), fault_(fault) {}

  [[nodiscard]] bool given() const { return !value_.is_null(); }

  void require(bool holds, std::string_view otherwise) const {
    if (!holds && !fault_) fault_ = Warning{path_, std::string(otherwise)};
  }

  void expect_fields(const std::vector<std::string_view>& known) const {
    require(!given() || value_.is_object(), "expected a map");
    if (!value_.is_object()) return;
    for (const auto& entry : value_.items()) {
      if (std::ranges::count(known, entry.key()) == 0)
        at(entry.key()).require(false, "unknown field" + likely_fix(entry.key(), known));
    }
  }

  [[nodiscard]] CdiField at(const std::string& key) const {
    static const Json kAbsent;
    return {value_.contains(key) ? value_[key] : kAbsent, path_.empty() ? key : path_ + "." + key, fault_};
  }

  [[nodiscard]] std::vector<CdiField> items() const {
    require(!given() || value_.is_array(), "expected a list");
    std::vector<CdiField> fields;
    if (!value_.is_array()) return fields;
    for (const Json& item : value_)
      fields.emplace_back(item, fmt::format("{}[{}]", path_, fields.size()), fault_);
    return fields;
  }

  [[nodiscard]] std::string text() const {
    require(!given() || value_.is_string(), "expected text");
    std::string text = value_.is_string() ? value_.get<std::string>() : "";
    require(text.find('\0') == std::string::npos, "it has a NUL character");
    return text;
  }

  [[nodiscard]] std::string path() const {
    require(text().starts_with('/'), "expected an absolute path");
    return text();
  }

  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> texts;
    std::ranges::transform(items(), std::back_inserter(texts), &CdiField::text);
    return texts;
  }

  [[nodiscard]] std::vector<std::string> variables() const {
    for (const CdiField& item : items()) {
      const std::size_t sign = item.text().find('=');
      item.require(sign != 0 && sign != std::string::npos, "expected NAME=VALUE");
    }
    return texts();
  }

  // YAML 1.1 takes a leading zero for octal, which is how people write a mode.
  [[nodiscard]] std::optional<std::uint32_t> number() const {
    if (!given()) return std::nullopt;
    const std::string digits = text();
    const auto number = parse_integer<std::uint32_t>(digits.substr(digits.starts_with("0o") ? 2 : 0),
                                                     digits.starts_with('0') ? 8 : 10);
    require(number.has_value(), "expected a whole number");
    return number;
  }

 private:
  const Json& value_;
  std::string path_;
  std::optional<Warning>& fault_;
};

platform::DeviceNode cdi_node(const CdiField& field) {
  field.expect_fields(
      {"path", "hostPath", "type", "major", "minor", "fileMode", "permissions", "uid", "gid"});
  platform::DeviceNode node{.path = field.at("path").path(), .permissions = platform::kAllDevicePermissions};
  node.host_path = field.at("hostPath").text().empty() ? node.path : field.at("hostPath").path();
  const std::string type = field.at("type").text();
  if (type == "b") node.type = platform::DeviceType::kBlock;
  if (type == "p") node.type = platform::DeviceType::kFifo;
  field.at("type").require(std::ranges::count(spellings("", "b", "c", "u", "p"), type) > 0,
                           "expected b, c, u or p");
  const std::uint32_t driver = field.at("major").number().value_or(0);
  const std::uint32_t unit = field.at("minor").number().value_or(0);
  // Without a type the host's file says what the device is. nvidia-ctk gives none, and its files are made on
  // first use.
  if (driver != 0) (type.empty() ? node.fallback_number : node.number) = makedev(driver, unit);
  if (const std::string permissions = field.at("permissions").text(); permissions == "none") {
    node.permissions.clear();
  } else if (!permissions.empty()) {
    field.at("permissions")
        .require(permissions.find_first_not_of("rwm") == std::string::npos,
                 "expected none, or some of r, w and m");
    node.permissions = permissions;
  }
  if (const auto mode = field.at("fileMode").number()) node.mode = *mode & 0777;
  node.owner = field.at("uid").number();
  node.group = field.at("gid").number();
  return node;
}

platform::DeviceMount cdi_mount(const CdiField& field) {
  field.expect_fields({"hostPath", "containerPath", "type", "options"});
  platform::DeviceMount mount{.path = field.at("containerPath").path(),
                              .type = field.at("type").text(),
                              .options = field.at("options").texts()};
  if (mount.type == "bind" || mount.type == "none") mount.type.clear();
  mount.host_path = mount.type.empty() ? field.at("hostPath").path() : field.at("hostPath").text();
  return mount;
}

platform::DeviceHook cdi_hook(const CdiField& field) {
  field.expect_fields({"hookName", "path", "args", "env", "timeout"});
  platform::DeviceHook hook{.moment = field.at("hookName").text(),
                            .path = field.at("path").path(),
                            .args = field.at("args").texts(),
                            .env = field.at("env").variables()};
  field.at("hookName")
      .require(std::ranges::count(kHookNames, hook.moment) > 0,
               "expected one of " + join({kHookNames.begin(), kHookNames.end()}, ", "));
  if (const auto seconds = field.at("timeout").number()) {
    field.at("timeout").require(*seconds > 0, "it must be above zero");
    hook.timeout = std::chrono::seconds(*seconds);
  }
  return hook;
}

platform::DeviceEdits cdi_edits(const CdiField& field) {
  field.expect_fields({"env", "deviceNodes", "mounts", "hooks", "additionalGids", "intelRdt", "netDevices"});
  for (const char* name : {"intelRdt", "netDevices"})
    field.at(name).require(!field.at(name).given(), "picket does not support it");
  platform::DeviceEdits edits{.env = field.at("env").variables()};
  std::ranges::transform(field.at("deviceNodes").items(), std::back_inserter(edits.nodes), cdi_node);
  std::ranges::transform(field.at("mounts").items(), std::back_inserter(edits.mounts), cdi_mount);
  std::ranges::transform(field.at("hooks").items(), std::back_inserter(edits.hooks), cdi_hook);
  for (const CdiField& item : field.at("additionalGids").items()) {
    // CDI has root's group ignored.
    if (const gid_t group = item.number().value_or(0); group != 0) edits.groups.push_back(group);
  }
  return edits;
}

CdiSpec cdi_spec(const CdiField& root) {
  // First, since it would explain an unknown field.
  const std::string version = root.at("cdiVersion").text();
  const auto matches = [&](std::string_view known) {
    return std::string_view(version).substr(version.starts_with('v') ? 1 : 0).starts_with(known);
  };
  root.at("cdiVersion")
      .require(std::ranges::any_of(kCdiVersions, matches),
               fmt::format("picket reads versions 0.3.0 to 1.1.0, and not \"{}\"", version.substr(0, 32)));
  root.expect_fields({"cdiVersion", "kind", "annotations", "devices", "containerEdits"});
  CdiSpec spec{root.at("kind").text(), cdi_edits(root.at("containerEdits"))};
  root.at("kind").require(is_cdi_kind(spec.kind), "expected VENDOR/CLASS, as in nvidia.com/gpu");
  std::set<std::string> seen;
  for (const CdiField& device : root.at("devices").items()) {
    device.expect_fields({"name", "annotations", "containerEdits"});
    const std::string name = device.at("name").text();
    device.at("name").require(is_cdi_device(name), "expected letters, digits and any of -_.:");
    device.at("name").require(seen.insert(name).second, "another device has this name");
    spec.devices.push_back({name, cdi_edits(device.at("containerEdits"))});
  }
  root.at("devices").require(!spec.devices.empty(), "at least one is required");
  return spec;
}

}  // namespace

Result<CdiSpec> parse_cdi(std::string_view text, std::string_view file) {
  const auto documents = parse_yaml(text);
  if (!documents)
    return fail(fmt::format("{}:{}: {}", file, documents.error().line, documents.error().message));
  if (documents->size() != 1)
    return fail(fmt::format("{}: expected one document, and found {}", file, documents->size()));
  const Json json = documents->front().json();
  std::optional<Warning> fault;
  CdiSpec spec = cdi_spec(CdiField(json, "", fault));
  if (!fault) return spec;
  return fail(fmt::format("{}:{}: {}: {}", file, documents->front().line_of(fault->field),
                          printable(fault->field.substr(0, 200)), printable(fault->message)));
}

bool is_cdi_name(std::string_view text) {
  const std::size_t sign = text.find('=');
  return sign != std::string_view::npos && is_cdi_kind(text.substr(0, sign)) &&
         is_cdi_device(text.substr(sign + 1));
}

}  // namespace picket::agent
