#pragma once

#include <vector>

#include "agent/node/environment.h"
#include "platform/state/pod_directory.h"
#include "sched/model/objects/peer_list.h"

// How the svc and ssh plugins appear to a pod.
namespace picket::agent {

// The volumes that list the job's members. One copy serves all of the job's pods on this node.
std::vector<platform::VolumeSpec> shared_volumes(const sched::PeerList& peer_list);
// `shared` is the directory of the shared volumes.
platform::PodSpec member_spec(sched::Assignment assignment, const sched::PeerList& peer_list,
                              const NodeContext& context, const platform::PodDirectory& shared);

}  // namespace picket::agent
