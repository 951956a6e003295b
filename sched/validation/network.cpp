#include "sched/validation/network.h"

#include <algorithm>
#include <set>

#include "base/ip.h"
#include "base/text.h"
#include "sched/model/pod/network.h"

namespace picket::sched {
namespace {

// Kubernetes 1.34's, none of which can affect the node or another pod.
constexpr auto kSafeSysctls =
    spellings("kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports",
              "net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout",
              "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_keepalive_time",
              "net.ipv4.tcp_rmem", "net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem");
constexpr std::size_t kSysctlValueMax = 1024;

Verdict<> normalize_sysctls(PodSpec& spec, const Field& at) {
  std::set<std::string> seen;
  for (std::size_t i = 0; i < spec.security.sysctls.size(); ++i) {
    Sysctl& sysctl = spec.security.sysctls[i];
    std::ranges::replace(sysctl.name, '/', '.');
    const Field name = at[i] / "name";
    if (std::ranges::count(kSafeSysctls, sysctl.name) == 0) {
      return name.invalid(fmt::format("{} is not one of Kubernetes' safe sysctls: {}", in_quotes(sysctl.name),
                                      join({kSafeSysctls.begin(), kSafeSysctls.end()}, ", ")));
    }
    if (!seen.insert(sysctl.name).second) return name.invalid("another sysctl has that name");
    if (!is_network_sysctl(sysctl) && spec.host_ipc.value_or(false))
      return name.invalid("it cannot be set together with hostIPC");
    if (sysctl.value.empty() || sysctl.value.size() > kSysctlValueMax ||
        sysctl.value.find_first_not_of("0123456789 \t,-") != std::string::npos)
      return (at[i] / "value")
          .invalid(in_quotes(sysctl.value) + " must be numbers, as the sysctl takes them");
  }
  return {};
}

}  // namespace

Verdict<> check_container_port(const ContainerPort& port, const Field& at) {
  PICKET_TRY((at / "containerPort").check(check_range(port.port.value, 1, UINT16_MAX)));
  PICKET_TRY((at / "hostPort").check(check_range(port.host_port.value, 0, UINT16_MAX)));
  if (is_any_address(port.host_address) || Ipv4::parse(port.host_address)) return {};
  return (at / "hostIP").invalid(in_quotes(port.host_address) + " is not an IPv4 address");
}

Verdict<> normalize_network(PodSpec& spec, const Field& at) {
  PICKET_TRY(normalize_sysctls(spec, at / "securityContext" / "sysctls"));
  const std::string field = suits_own_network(spec) ? "" : field_needing_own_network(spec);
  if (field.empty()) return {};
  const char* advice = field.ends_with("hostPort") ? ": make it equal containerPort"
                       : field.ends_with("hostIP") ? ": have the program bind to that address"
                                                   : "";
  return (at / field)
      .invalid(fmt::format("a pod {} shares the node's network, so this cannot be honoured{}",
                           spec.host_network.value_or(false) ? "with hostNetwork" : "with no image", advice));
}

}  // namespace picket::sched
