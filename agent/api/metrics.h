#pragma once

#include "agent/api/http.h"
#include "agent/api/parameters.h"
#include "agent/request.h"

// /metrics, in Prometheus' text format. docs/metrics.md lists the series.
namespace picket::agent {

std::string agent_metrics(const Health& health, bool ready);
std::string cluster_metrics(const sched::Overview& overview, WallTime now);

// Only the leader adds the cluster's series, unless the query asks, so that a sum over all agents is right.
sched::Verdict<> serve_metrics(Service& service, const Clearance& caller, Parameters& query,
                               const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
