#include "sched/validation/probes.h"

#include <algorithm>

#include "base/ip.h"
#include "sched/model/pod/probe_port.h"

namespace picket::sched {
namespace {

Verdict<> check_exec_action(const ExecAction& action, const Field& at) {
  if (action.command.empty() || action.command.front().empty())
    return (at / "command").invalid("a program to run is required");
  for (std::size_t i = 0; i < action.command.size(); ++i)
    PICKET_TRY((at / "command")[i].check(check_no_nul(action.command[i])));
  return {};
}

// A monitor resolves no names: that could block it, and a static binary has no NSS.
Verdict<> check_endpoint(const auto& action, const Container& container, const Field& at) {
  if (!resolve_port(action.port, container)) {
    return (at / "port")
        .invalid(in_quotes(action.port.text) +
                 " must be a number from 1 to 65535, or the name of one of the container's ports");
  }
  const std::string& host = action.host;
  if (host.empty() || host == "localhost" || is_ip_address(host)) return {};
  return (at / "host").invalid(in_quotes(host) + " must be an IP address or localhost");
}

Verdict<> normalize_http_get(HttpGetAction& action, const Container& container, const Field& at) {
  if (action.path.empty()) action.path = "/";
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  if (std::ranges::any_of(action.path, is_control))
    return (at / "path").invalid("must not contain a control character");
  for (std::size_t i = 0; i < action.headers.size(); ++i) {
    const HttpHeader& header = action.headers[i];
    const Field field = (at / "httpHeaders")[i];
    const auto fits_a_name = [](char c) {
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
             c == '_';
    };
    if (header.name.empty() || !std::ranges::all_of(header.name, fits_a_name))
      return (field / "name").invalid(in_quotes(header.name) + " must be letters, digits, '-' and '_'");
    if (std::ranges::any_of(header.value, is_control))
      return (field / "value").invalid("must not contain a control character");
  }
  return check_endpoint(action, container, at);
}

Verdict<> normalize_timing(Probe& probe, const Field& at) {
  if (probe.timeout == Seconds(0)) probe.timeout = Seconds(1);
  if (probe.period == Seconds(0)) probe.period = Seconds(10);
  if (probe.successes == 0) probe.successes = 1;
  if (probe.failures == 0) probe.failures = 3;
  PICKET_TRY((at / "initialDelaySeconds").check(check_range(probe.delay.count(), 0, INT32_MAX)));
  PICKET_TRY((at / "timeoutSeconds").check(check_range(probe.timeout.count(), 1, INT32_MAX)));
  PICKET_TRY((at / "periodSeconds").check(check_range(probe.period.count(), 1, INT32_MAX)));
  PICKET_TRY((at / "successThreshold").check(check_range(probe.successes, 1, INT32_MAX)));
  PICKET_TRY((at / "failureThreshold").check(check_range(probe.failures, 1, INT32_MAX)));
  return (at / "terminationGracePeriodSeconds")
      .check(check_range(probe.grace.value_or(Seconds(1)).count(), 1, kGraceMax.count()));
}

Verdict<> normalize_probe(Probe& probe, bool stops_container, const Container& container, const Field& at) {
  if (int{bool(probe.exec)} + int{bool(probe.http_get)} + int{bool(probe.tcp_socket)} +
          int{bool(probe.grpc)} !=
      1)
    return at.invalid("exactly one of exec, httpGet, tcpSocket and grpc is required");
  if (probe.exec) PICKET_TRY(check_exec_action(*probe.exec, at / "exec"));
  if (probe.http_get) PICKET_TRY(normalize_http_get(*probe.http_get, container, at / "httpGet"));
  if (probe.tcp_socket) PICKET_TRY(check_endpoint(*probe.tcp_socket, container, at / "tcpSocket"));
  if (probe.grpc) PICKET_TRY((at / "grpc" / "port").check(check_range(probe.grpc->port, 1, UINT16_MAX)));
  PICKET_TRY(normalize_timing(probe, at));
  if (stops_container && probe.successes != 1)
    return (at / "successThreshold").invalid("must be 1, except in a readinessProbe");
  if (!stops_container && probe.grace)
    return (at / "terminationGracePeriodSeconds").invalid("a readinessProbe stops nothing, so it has none");
  return {};
}

Verdict<> normalize_hook(Hook& hook, Seconds grace, const Container& container, const Field& at) {
  if (int{bool(hook.exec)} + int{bool(hook.http_get)} + int{bool(hook.sleep)} != 1)
    return at.invalid("exactly one of exec, httpGet and sleep is required");
  if (hook.exec) return check_exec_action(*hook.exec, at / "exec");
  if (hook.http_get) return normalize_http_get(*hook.http_get, container, at / "httpGet");
  const Seconds length = hook.sleep.value().length;
  if (length >= Seconds(0) && length <= grace) return {};
  return (at / "sleep" / "seconds")
      .invalid(fmt::format("{} must be between 0 and terminationGracePeriodSeconds, {}", length.count(),
                           grace.count()));
}

Verdict<> normalize_checks(Container& container, Seconds grace, bool runs_to_its_end, const Field& at) {
  constexpr const char* kOnlySidecars = "an init container can have this only with restartPolicy: Always";
  for (const auto& [name, probe] :
       {std::pair("startupProbe", &container.startup), std::pair("livenessProbe", &container.liveness),
        std::pair("readinessProbe", &container.readiness)}) {
    if (!*probe) continue;
    if (runs_to_its_end) return (at / name).invalid(kOnlySidecars);
    PICKET_TRY(normalize_probe(**probe, probe != &container.readiness, container, at / name));
  }
  if (!container.hooks) return {};
  for (const auto& [name, hook] : {std::pair("postStart", &container.hooks->post_start),
                                   std::pair("preStop", &container.hooks->pre_stop)}) {
    if (!*hook) continue;
    if (runs_to_its_end) return (at / "lifecycle").invalid(kOnlySidecars);
    PICKET_TRY(normalize_hook(**hook, grace, container, at / "lifecycle" / name));
  }
  return {};
}

}  // namespace

Verdict<> normalize_probes(PodSpec& spec, const Field& at) {
  for (const bool init : {false, true}) {
    std::vector<Container>& containers = init ? spec.init_containers : spec.containers;
    for (std::size_t i = 0; i < containers.size(); ++i) {
      PICKET_TRY(normalize_checks(containers[i], spec.grace, init && !containers[i].restart_policy,
                                  (at / (init ? "initContainers" : "containers"))[i]));
    }
  }
  return {};
}

}  // namespace picket::sched
