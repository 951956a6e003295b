#include "platform/monitor/probes_protocol.h"

namespace picket::platform {
namespace {

void put_action(const Action& action, monitor::Checks::Action& out) {
  if (const auto* program = std::get_if<RunProgram>(&action)) {
    for (const std::string& argument : program->argv) out.add_argv(argument);
  } else if (const auto* connect = std::get_if<Connect>(&action)) {
    out.set_address(connect->address);
    out.set_port(connect->port.value);
    out.set_fallback_address(connect->fallback_address);
    if (!connect->request) return;
    monitor::Checks::HttpGet& request = *out.mutable_request();
    request.set_target(connect->request->target);
    request.set_host(connect->request->host);
    request.set_headers(connect->request->headers);
    request.set_any_status(connect->request->any_status);
  } else {
    out.set_pause_ms(std::get<Pause>(action).length.count());
  }
}

Action take_action(const monitor::Checks::Action& in) {
  if (in.has_pause_ms()) return Pause{Duration(in.pause_ms())};
  if (in.address().empty()) return RunProgram{{in.argv().begin(), in.argv().end()}};
  Connect connect{in.address(), PortNumber(static_cast<std::uint16_t>(in.port())), {}, in.fallback_address()};
  if (const monitor::Checks::HttpGet& request = in.request(); in.has_request())
    connect.request = {request.target(), request.host(), request.headers(), request.any_status()};
  return connect;
}

void put_probe(const Probe& probe, monitor::Checks::Probe& out) {
  put_action(probe.action, *out.mutable_action());
  out.set_delay_ms(probe.delay.count());
  out.set_timeout_ms(probe.timeout.count());
  out.set_period_ms(probe.period.count());
  out.set_successes(probe.successes);
  out.set_failures(probe.failures);
  if (probe.grace) out.set_grace_ms(probe.grace->count());
}

Probe take_probe(const monitor::Checks::Probe& in) {
  return {.action = take_action(in.action()),
          .delay = Duration(in.delay_ms()),
          .timeout = Duration(in.timeout_ms()),
          .period = Duration(in.period_ms()),
          .successes = in.successes(),
          .failures = in.failures(),
          .grace = in.has_grace_ms() ? std::optional(Duration(in.grace_ms())) : std::nullopt};
}

}  // namespace

void put_checks(const Checks& checks, monitor::Checks& out) {
  if (checks.startup) put_probe(*checks.startup, *out.mutable_startup());
  if (checks.liveness) put_probe(*checks.liveness, *out.mutable_liveness());
  if (checks.readiness) put_probe(*checks.readiness, *out.mutable_readiness());
  if (checks.post_start) put_action(*checks.post_start, *out.mutable_post_start());
  if (checks.pre_stop) put_action(*checks.pre_stop, *out.mutable_pre_stop());
}

Checks take_checks(const monitor::Checks& in) {
  Checks checks;
  if (in.has_startup()) checks.startup = take_probe(in.startup());
  if (in.has_liveness()) checks.liveness = take_probe(in.liveness());
  if (in.has_readiness()) checks.readiness = take_probe(in.readiness());
  if (in.has_post_start()) checks.post_start = take_action(in.post_start());
  if (in.has_pre_stop()) checks.pre_stop = take_action(in.pre_stop());
  return checks;
}

}  // namespace picket::platform
