#include "sched/model/pod/pod_sources.h"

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

}  // namespace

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
    const ConfigVolume* config = volume.config();
    if (config == nullptr || !is_mounted(spec, volume.name)) continue;
    ConfigUse use{volume.secret.has_value(), config->name, "", config->optional.value_or(false), true};
    uses.insert(use);
    for (const KeyToPath& item : config->items) {
      use.key = item.key;
      uses.insert(use);
    }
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

Labels field_values_of(const Pod& pod) {
  Labels values;
  for_each_container(pod.spec, [&](const Container& container) {
    for (const EnvVar& variable : container.env) {
      if (!variable.from || !variable.from->field) continue;
      const std::string& path = variable.from->field->path;
      if (std::optional<std::string> value = label_at(pod.metadata, path)) values[path] = std::move(*value);
    }
  });
  return values;
}

}  // namespace picket::sched
