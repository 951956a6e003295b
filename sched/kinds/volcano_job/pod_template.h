#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/plugins/settings.h"

namespace picket::sched {

// A role's pod spec with all that its plugins change before it is placed. The Job keeps what was written.
PodSpec template_of(const VolcanoJob& job, const Role& role);

// The container that the ray plugin starts Ray in. Null for a role that is neither head nor worker.
Container* ray_container(const RayPlugin& ray, const RoleName& role, PodSpec& spec);
// Unless it has that port already.
void declare_port(PodSpec& spec, std::string name, Port port);
const char* ssh_port_name(const Plugins& plugins);

}  // namespace picket::sched
