#pragma once

#include "agent/protocol/credential.h"
#include "sched/model/object.h"
#include "sched/model/values/refusal.h"

// Who may use a route.
namespace picket::agent {

enum class Audience : std::uint8_t {
  kAdmins,
  kWriters,  // And tenants, for the kinds that they run work with, in their own namespaces.
  kReaders,  // And tenants, for their own namespaces and the kinds that everyone shares.
  kTenants,  // The route itself checks what it is sent.
  kAnyone,
};

sched::Verdict<> check_rights(const Permissions& caller, Audience audience, const sched::Ref& ref);

}  // namespace picket::agent
