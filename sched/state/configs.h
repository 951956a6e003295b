#pragma once

#include <optional>
#include <vector>

#include "sched/model/pod/assignment.h"
#include "sched/state/records.h"

// How ConfigMaps and Secrets reach the pods that name them.
namespace picket::sched {

struct NoConfig {
  NamespaceName name_space;
  ConfigUse use;
  bool lacks_key = false;  // The object exists, but lacks the key.
};

// The first required ConfigMap, Secret or key that does not exist.
std::optional<NoConfig> missing_config(const Records& records, const NamespaceName& name_space,
                                       const std::vector<ConfigUse>& uses);
std::optional<NoConfig> missing_config(const Assignment& assignment);

// On the leader: each config that the assignments name, once.
std::vector<Config> configs_named_by(const Records& records, const std::vector<Assignment>& assignments);
// On the leader: the bound pods that name a changed config.
std::vector<Serial> readers_of_changed(const Records& records, const std::vector<Change>& changes);

// On the node: those of `configs` that the assignment names.
std::vector<Config> configs_for(const Assignment& assignment, const std::vector<Config>& configs);
// Null if the assignment has no such config.
const Config* find_config(const Assignment& assignment, bool secret, const ObjectName& name);

}  // namespace picket::sched
