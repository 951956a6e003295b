#include "sched/state/configs.h"

#include <algorithm>
#include <set>

#include "sched/model/pod/pod_sources.h"

namespace picket::sched {
namespace {

template <class T>
bool has_key_for(const T& config, const ConfigUse& use) {
  if (use.key.empty() || config.data.contains(use.key)) return true;
  if constexpr (!std::is_same_v<T, Secret>) return use.as_volume && config.binary_data.contains(use.key);
  return false;
}

}  // namespace

std::optional<NoConfig> missing_config(const Records& records, const NamespaceName& name_space,
                                       const std::vector<ConfigUse>& uses) {
  for (const ConfigUse& use : uses) {
    if (use.optional) continue;
    const Object* object = records.find(ref_to(name_space, use));
    if (object == nullptr) return NoConfig{name_space, use};
    const bool has_key = use.secret ? has_key_for(object_cast<Secret>(*object), use)
                                    : has_key_for(object_cast<ConfigMap>(*object), use);
    if (!has_key) return NoConfig{name_space, use, true};
  }
  return std::nullopt;
}

std::optional<NoConfig> missing_config(const Assignment& assignment) {
  for (const ConfigUse& use : config_uses(assignment.spec)) {
    const Config* config = find_config(assignment, use.secret, use.name);
    if (!use.optional && (config == nullptr || !has_key_for(*config, use)))
      return NoConfig{assignment.name_space, use, config != nullptr};
  }
  return std::nullopt;
}

std::vector<Config> configs_named_by(const Records& records, const std::vector<Assignment>& assignments) {
  std::set<Ref> named;
  for (const Assignment& assignment : assignments) {
    for (const ConfigUse& use : config_uses(assignment.spec))
      named.insert(ref_to(assignment.name_space, use));
  }
  std::vector<Config> configs;
  for (const Ref& ref : named) {
    if (const Object* object = records.find(ref)) configs.push_back(config_of(*object));
  }
  return configs;
}

Ref ref_to(const NamespaceName& name_space, const ConfigUse& use) {
  return {use.secret ? Kind::kSecret : Kind::kConfigMap, name_space, use.name};
}

Config config_of(const Object& object) {
  const Metadata& metadata = metadata_of(object);
  if (const auto* secret = object_cast<Secret>(&object))
    return {metadata.name_space, metadata.name, true, secret->data};
  const auto& map = object_cast<ConfigMap>(object);
  Config config{.name_space = metadata.name_space, .name = metadata.name, .binary_data = map.binary_data};
  for (const auto& [key, text] : map.data) config.data[key] = Blob(text);
  return config;
}

void ConfigReaders::count(const Pod& pod, const std::vector<ConfigUse>& uses, std::int32_t count) {
  if (is_unplaced(pod) || is_gone(pod) || is_deleted(pod)) return;
  for (const ConfigUse& use : uses) {
    const auto readers = readers_.try_emplace(ref_to(pod.metadata.name_space, use)).first;
    count > 0 ? void(readers->second.insert(pod.metadata.created_in))
              : void(readers->second.erase(pod.metadata.created_in));
    if (readers->second.empty()) readers_.erase(readers);
  }
}

std::set<Serial> ConfigReaders::of_changed(const std::vector<Change>& changes) const {
  std::set<Serial> pods;
  for (const Change& change : changes) {
    if (!info(change.latest().kind()).holds_values) continue;
    if (const auto readers = readers_.find(ref_of(change.latest())); readers != readers_.end())
      pods.insert(readers->second.begin(), readers->second.end());
  }
  return pods;
}

std::vector<Config> configs_for(const Assignment& assignment, const std::vector<Config>& configs) {
  const std::vector<ConfigUse> uses = config_uses(assignment.spec);
  std::vector<Config> own;
  for (const Config& config : configs) {
    const auto names_it = [&](const ConfigUse& use) {
      return use.secret == config.secret && use.name == config.name;
    };
    if (config.name_space == assignment.name_space && std::ranges::any_of(uses, names_it))
      own.push_back(config);
  }
  return own;
}

const Config* find_config(const Assignment& assignment, bool secret, const ObjectName& name) {
  const auto found = std::ranges::find_if(
      assignment.configs, [&](const Config& each) { return each.secret == secret && each.name == name; });
  return found == assignment.configs.end() ? nullptr : &*found;
}

}  // namespace picket::sched
