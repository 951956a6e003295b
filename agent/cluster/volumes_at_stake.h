#pragma once

#include <string>
#include <vector>

#include "sched/model/object.h"

namespace picket::agent {

// The field of a refusal to remove a node for its volumes' sake.
inline constexpr const char* kVolumesField = "volumes";

// Names the volumes whose data no other node can reach, as "claim default/db (1Gi at /srv/db)": the first
// ten, and how many more there are. Empty if there are none. `volumes` and `nodes` are all that the mesh has.
std::string volumes_only_on(const sched::NodeName& node, const std::vector<sched::Object>& volumes,
                            const std::vector<sched::Object>& nodes);

}  // namespace picket::agent
