#pragma once

#include "platform/spec/network.h"
#include "sched/kinds/service/routes.h"
#include "sched/model/pod/assignment.h"
#include "sched/state/placement_rules.h"

// Turns Services and pods into the rules and names that this node needs for them.
namespace picket::agent {

platform::HostPort host_port_of(const sched::HostPort& port);

// SERVICE.NAMESPACE
std::string service_key(const sched::ServiceRoutes& service);
platform::RuleGroup rules_of(const sched::ServiceRoutes& service, const sched::NodeName& node);
platform::ServiceNames names_of(const sched::ServiceRoutes& service);
// The host ports of a pod that has an address.
platform::RuleGroup rules_of(const sched::Assignment& pod);

}  // namespace picket::agent
