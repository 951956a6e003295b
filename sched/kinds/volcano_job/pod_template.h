#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/model/objects/peer_list.h"
#include "sched/plugins/settings.h"

namespace picket::sched {

// A role's pod spec with the changes that plugins make before placement. The job's own spec stays as written.
PodSpec template_of(const VolcanoJob& job, const Role& role);

// The container that the ray plugin starts Ray in. Null for a role that is neither head nor worker.
Container* ray_container(const RayPlugin& ray, const RoleName& role, PodSpec& spec);
// Adds a TCP port to the first container, unless some container declares it already.
void declare_port(PodSpec& spec, std::string name, Port port);
const char* ssh_port_name(const Plugins& plugins);

// The labels and annotations that all pods of a role have in common.
Metadata replica_metadata(const VolcanoJob& job, const Role& role);

// The ports that the job's plugins need. `first` is zero where picket is to choose. sshd's port is not
// listed: each pod has its own.
std::vector<JobPort> wanted_ports(const VolcanoJobSpec& spec, const Plugins& plugins);

JobOutline outline_of(const VolcanoJob& job);

}  // namespace picket::sched
