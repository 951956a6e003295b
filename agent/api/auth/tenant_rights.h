#pragma once

#include "agent/protocol/credential.h"
#include "sched/model/object.h"
#include "sched/model/values/refusal.h"

// Authorization: which routes, kinds and namespaces a tenant may use. Admins may use every route.
namespace picket::agent {

enum class Audience : std::uint8_t {
  kAdmins,
  kWriters,  // Also tenants, for the kinds of workloads and their configuration, in their own namespaces.
  kReaders,  // Also tenants, for their own namespaces and for the cluster-wide kinds.
  kTenants,  // Also any tenant. The route itself checks the objects that it is sent.
  kAnyone,
};

sched::Verdict<> check_rights(const Permissions& caller, Audience audience, const sched::Ref& ref);

}  // namespace picket::agent
