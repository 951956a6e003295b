#include "agent/api/auth/tenant_rights.h"

#include <algorithm>

#include "base/text.h"
#include "sched/admission/tenant_grants.h"

namespace picket::agent {
namespace {

using sched::Kind;

sched::Verdict<> check_own_namespace(const Permissions& caller, const sched::NamespaceName& name_space) {
  if (std::ranges::count(caller.own, name_space) > 0) return {};
  std::vector<std::string> own;
  own.reserve(caller.own.size());
  for (const sched::NamespaceName& each : caller.own) own.push_back(each.text);
  return sched::refuse(sched::Reason::kForbidden,
                       fmt::format("user {} works only in namespace {}: use -n {}", caller.tenant.user,
                                   join(own, ", "), own.at(0)));
}

}  // namespace

sched::Verdict<> check_rights(const Permissions& caller, Audience audience, const sched::Ref& ref) {
  const auto forbid = [](std::string why) {
    return sched::refuse(sched::Reason::kForbidden, std::move(why));
  };
  if (caller.access == Access::kAdmin || audience == Audience::kAnyone) return {};
  if (caller.access == Access::kViewer) {
    if (audience == Audience::kReaders && ref.kind == Kind::kSecret)
      return forbid("a read-only credential may not read secrets");
    if (audience == Audience::kReaders || audience == Audience::kTenants) return {};
    return forbid("this credential is read-only");
  }
  if (caller.access != Access::kTenant) {
    return forbid(
        fmt::format("user {} may read only /status, /readyz and /metrics: it is not root or the agent's own "
                    "user, and no Namespace lists it in {}",
                    caller.tenant.user, sched::kUidsAnnotation));
  }
  if (audience == Audience::kAdmins) return forbid("only an admin may do this");
  if (audience == Audience::kTenants) return {};

  const bool reads = audience == Audience::kReaders;
  if (sched::info(ref.kind).tenants < (reads ? sched::TenantAccess::kRead : sched::TenantAccess::kWrite)) {
    return forbid(
        fmt::format("only an admin may {} {}", reads ? "read" : "write", sched::info(ref.kind).plural));
  }
  if (ref.kind == Kind::kNamespace) return check_own_namespace(caller, sched::NamespaceName(ref.name.text));
  return sched::info(ref.kind).namespaced ? check_own_namespace(caller, ref.name_space) : sched::Verdict<>();
}

}  // namespace picket::agent
