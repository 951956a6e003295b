#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/model/objects/peer_list.h"
#include "sched/plugins/settings.h"

namespace picket::sched {

// A role's pod spec with all that its plugins change before it is placed. The Job keeps what was written.
PodSpec template_of(const VolcanoJob& job, const Role& role);

// The container that the ray plugin starts Ray in. Null for a role that is neither head nor worker.
Container* ray_container(const RayPlugin& ray, const RoleName& role, PodSpec& spec);
// Unless it has that port already.
void declare_port(PodSpec& spec, std::string name, Port port);
const char* ssh_port_name(const Plugins& plugins);

// The labels and annotations that all pods of a role have in common.
Metadata replica_metadata(const VolcanoJob& job, const Role& role);

// `first` is zero in those that are left to be chosen. sshd's is not among them: each pod has its own.
std::vector<JobPort> wanted_ports(const VolcanoJobSpec& spec, const Plugins& plugins);

JobOutline outline_of(const VolcanoJob& job);

}  // namespace picket::sched
