#include "sched/model/pod/pod_sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace picket::sched {
namespace {

void for_each_container(const PodSpec& spec, const auto& visit) {
  for (const auto* list : {&spec.init_containers, &spec.containers}) std::ranges::for_each(*list, visit);
}

void add_variable_uses(const Container& container, std::set<ConfigUse>& uses) {
  for (const EnvFrom& from : container.env_from) {
    const std::optional<ConfigRef>& ref = from.secret ? from.secret : from.config_map;
    if (ref) uses.insert({from.secret.has_value(), ref->name, "", ref->optional.value_or(false)});
  }
  for (const EnvVar& variable : container.env) {
    if (!variable.from) continue;
    const bool secret = variable.from->secret.has_value();
    const std::optional<KeyRef>& ref = secret ? variable.from->secret : variable.from->config_map;
    if (ref) uses.insert({secret, ref->name, ref->key, ref->optional.value_or(false)});
  }
}

void add_volume_uses(const Volume& volume, std::set<ConfigUse>& uses) {
  for (const Projection& source : as_projected(volume).sources) {
    const std::optional<ConfigProjection>& config = source.config();
    if (!config) continue;
    // Kubernetes makes this ConfigMap for its API's certificate, to go with a token.
    const bool is_for_token =
        volume.projected && source.config_map && config->name.text == "kube-root-ca.crt";
    ConfigUse use{source.secret.has_value(), config->name, "",
                  config->optional.value_or(false) || is_for_token, true};
    uses.insert(use);
    for (const KeyToPath& item : config->items) {
      use.key = item.key;
      uses.insert(use);
    }
  }
}

// As Go's %q does, for text that has no unprintable character beyond ASCII.
std::string go_quoted(std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\a\b\f\n\r\t\v";
  constexpr std::string_view kLetters = "\"\\abfnrtv";
  std::string quoted = "\"";
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if (const std::size_t at = kEscaped.find(each); at != kEscaped.npos) {
      quoted += {'\\', kLetters[at]};
    } else if (byte < ' ' || byte == 0x7F) {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += each;
    }
  }
  return quoted + '"';
}

}  // namespace

ProjectedVolume as_projected(const Volume& volume) {
  if (volume.projected) return *volume.projected;
  if (volume.downward)
    return {{{.downward = DownwardProjection{volume.downward->items}}}, volume.downward->default_mode};
  if (!volume.secret && !volume.config_map) return {};
  const ConfigVolume& config = volume.secret ? *volume.secret : *volume.config_map;
  Projection source;
  (volume.secret ? source.secret : source.config_map) =
      ConfigProjection{config.name, config.items, config.optional};
  return {{std::move(source)}, config.default_mode};
}

bool is_mounted(const PodSpec& spec, const VolumeName& volume) {
  bool mounted = false;
  for_each_container(spec, [&](const Container& container) {
    mounted = mounted || std::ranges::count(container.mounts, volume, &VolumeMount::name) > 0;
  });
  return mounted;
}

std::vector<ConfigUse> config_uses(const PodSpec& spec) {
  std::set<ConfigUse> uses;
  for_each_container(spec, [&](const Container& container) { add_variable_uses(container, uses); });
  // As in Kubernetes, the pull is tried without one that is missing.
  for (const PullSecret& secret : spec.pull_secrets)
    uses.insert({.secret = true, .name = secret.name, .optional = true});
  for (const Volume& volume : spec.volumes) {
    if (volume.has_files() && is_mounted(spec, volume.name)) add_volume_uses(volume, uses);
  }
  return {uses.begin(), uses.end()};
}

std::optional<std::string> label_at(const Metadata& metadata, std::string_view path) {
  if (!path.ends_with("']")) return std::nullopt;
  path.remove_suffix(2);
  const bool is_label = path.starts_with("metadata.labels['");
  if (!is_label && !path.starts_with("metadata.annotations['")) return std::nullopt;
  const Labels& labels = is_label ? metadata.labels : metadata.annotations;
  const auto found = labels.find(std::string(path.substr(path.find('\'') + 1)));
  return found == labels.end() ? "" : found->second;
}

std::optional<std::string> metadata_at(const Metadata& metadata, std::string_view path) {
  if (path != "metadata.labels" && path != "metadata.annotations") return label_at(metadata, path);
  std::string lines;
  for (const auto& [key, value] : path == "metadata.labels" ? metadata.labels : metadata.annotations)
    lines += fmt::format("{}{}={}", lines.empty() ? "" : "\n", key, go_quoted(value));
  return lines;
}

Labels field_values_of(const Pod& pod) {
  Labels values;
  const auto add = [&](const std::optional<FieldRef>& field) {
    if (!field || values.contains(field->path)) return;
    if (std::optional<std::string> value = metadata_at(pod.metadata, field->path))
      values[field->path] = std::move(*value);
  };
  for_each_container(pod.spec, [&](const Container& container) {
    for (const EnvVar& variable : container.env) {
      if (variable.from) add(variable.from->field);
    }
  });
  for (const Volume& volume : pod.spec.volumes) {
    if (!volume.downward && !volume.projected) continue;
    for (const Projection& source : as_projected(volume).sources) {
      if (source.downward) std::ranges::for_each(source.downward->items, add, &DownwardFile::field);
    }
  }
  return values;
}

}  // namespace picket::sched
