#pragma once

#include "sched/model/objects/peer_list.h"

// The files and variables that list a job's members. A PeerList given here must have its outline.
namespace picket::sched {

using NamedTexts = std::map<std::string, std::string>;

std::vector<HostAlias> host_entries(const PeerList& peer_list);
// The files of /etc/volcano.
NamedTexts host_files(const JobOutline& job);
// A Host block for each member that has a node.
std::string ssh_hosts_text(const PeerList& peer_list);

struct ListVariables {
  NamedTexts given;
  std::vector<std::string> too_long;  // Variables left out, since they are too long for exec.
};
ListVariables list_variables(const JobOutline& job, const ReplicaId& replica);

}  // namespace picket::sched
