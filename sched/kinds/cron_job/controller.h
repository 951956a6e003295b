#pragma once

#include "sched/model/values/refusal.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// That its zone, its queue and its priority classes exist, so that a typo shows now and not in the night.
// Any other kind passes.
Verdict<> check_cron_job(const Cluster& cluster, const Object& object);

// Starts the runs that are due, and brings history and status up to date. False if nothing changed.
bool tend_cron_jobs(Cluster& cluster);

}  // namespace picket::sched
