#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

// Acts on what has happened to Jobs' pods and on their timers, and deletes the finished jobs that are due.
void tend_jobs(Cluster& cluster);
// A job has been below its minimum for too long.
void raise_unknown(Cluster& cluster, Serial job);

}  // namespace picket::sched
