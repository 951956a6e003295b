#include "sched/validation/security.h"

#include "base/capabilities.h"

namespace picket::sched {
namespace {

// The first field that only an image can honour, if it asks for anything.
const char* field_for_images(const SecurityContext& security) {
  if (security.capabilities && *security.capabilities != Capabilities()) return "capabilities";
  if (security.privileged.value_or(false)) return "privileged";
  return security.read_only_root.value_or(false) ? "readOnlyRootFilesystem" : nullptr;
}

Verdict<> check_profiles(const SecurityContext& security, const Field& at) {
  if (security.seccomp && security.seccomp->type == SeccompType::kLocalhost)
    return (at / "seccompProfile" / "type").invalid("it can only be RuntimeDefault or Unconfined");
  if (!security.app_armor || security.app_armor->type == SeccompType::kUnconfined) return {};
  return (at / "appArmorProfile" / "type")
      .invalid("picket loads no AppArmor profile, so it can only be Unconfined");
}

Verdict<> check_capabilities(const std::vector<std::string>& names, const Field& at) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!capabilities_named(names[i]))
      return at[i].invalid(in_quotes(names[i]) + " is not a capability, such as NET_ADMIN, or ALL");
  }
  return {};
}

Verdict<> check_privileges_of(const Container& container, const Field& at) {
  const SecurityContext& security = container.security;
  if (const char* field = field_for_images(security); field != nullptr && container.image.empty())
    return (at / field).invalid("it needs an image, and this container runs the host's programs");
  if (!security.sysctls.empty()) return (at / "sysctls").invalid("it belongs in the pod's securityContext");
  if (security.privileged.value_or(false) && !security.escalation.value_or(true))
    return (at / "allowPrivilegeEscalation").invalid("it cannot be false in a privileged container");
  if (security.capabilities) {
    PICKET_TRY(check_capabilities(security.capabilities->added, at / "capabilities" / "add"));
    PICKET_TRY(check_capabilities(security.capabilities->dropped, at / "capabilities" / "drop"));
  }
  return check_profiles(security, at);
}

}  // namespace

Verdict<> check_privileges(const PodSpec& spec, const Field& at) {
  for (const auto& [name, list] :
       {std::pair("initContainers", &spec.init_containers), std::pair("containers", &spec.containers)}) {
    for (std::size_t i = 0; i < list->size(); ++i)
      PICKET_TRY(check_privileges_of((*list)[i], (at / name)[i] / "securityContext"));
  }
  const char* field = spec.security.escalation ? "allowPrivilegeEscalation" : field_for_images(spec.security);
  if (field != nullptr)
    return (at / "securityContext" / field).invalid("it belongs in a container's securityContext");
  return check_profiles(spec.security, at / "securityContext");
}

}  // namespace picket::sched
