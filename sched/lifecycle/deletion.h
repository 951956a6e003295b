#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// Deletes an object, and all that it owns. With no `grace`, each pod has its own grace period.
void delete_object(Cluster& cluster, Serial serial, std::optional<Seconds> grace = {});

// Deletes the finished jobs whose time to live has passed, and those beyond their namespace's limit.
void delete_finished_jobs(Cluster& cluster);

// Erases the namespaces that are being deleted, once their last pod has gone.
void finish_namespaces(Cluster& cluster);

}  // namespace picket::sched
