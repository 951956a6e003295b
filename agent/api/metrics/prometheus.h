#pragma once

#include "agent/http/message.h"
#include "agent/http/parameters.h"
#include "agent/protocol/service.h"

// /metrics, in Prometheus' text format. docs/operate/mesh.md lists the series.
namespace picket::agent {

std::string agent_metrics(const Health& health, bool ready);
std::string cluster_metrics(const sched::Overview& overview, WallTime now);

// Only the leader adds the cluster's series, unless the query asks, so that a sum over all agents is right.
sched::Verdict<> serve_metrics(Service& service, const Permissions& caller, Parameters& query,
                               const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
