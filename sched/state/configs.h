#pragma once

#include <optional>
#include <vector>

#include "sched/model/pod/assignment.h"
#include "sched/records/records.h"

// How ConfigMaps and Secrets reach the pods that name them.
namespace picket::sched {

struct NoConfig {
  NamespaceName name_space;
  ConfigUse use;
  bool lacks_key = false;  // The object exists, but lacks the key.
};

// What the ConfigMaps and Secrets that one gang names may come to. They go to its nodes in one message.
inline constexpr ByteCount kConfigsOfGangMax = mebibytes(16);

struct ConfigsTooLarge {
  ByteCount size;
};

Ref ref_to(const NamespaceName& name_space, const ConfigUse& use);
// `object` is a ConfigMap or a Secret.
Config config_of(const Object& object);

// The pods on nodes that name each config, and so follow its changes.
class ConfigReaders {
 public:
  // Adds a pod for a count of 1, and removes it for -1.
  void count(const Pod& pod, const std::vector<ConfigUse>& uses, std::int32_t count);
  [[nodiscard]] std::set<Serial> of_changed(const std::vector<Change>& changes) const;

 private:
  std::map<Ref, std::set<Serial>> readers_;
};

// The first required ConfigMap, Secret or key that does not exist.
std::optional<NoConfig> missing_config(const Records& records, const NamespaceName& name_space,
                                       const std::vector<ConfigUse>& uses);
std::optional<NoConfig> missing_config(const Assignment& assignment);

// On the leader: each config that the assignments name, once.
std::vector<Config> configs_named_by(const Records& records, const std::vector<Assignment>& assignments);
// On the node: those of `configs` that the assignment names.
std::vector<Config> configs_for(const Assignment& assignment, const std::vector<Config>& configs);
// Null if the assignment has no such config.
const Config* find_config(const Assignment& assignment, bool secret, const ObjectName& name);

}  // namespace picket::sched
