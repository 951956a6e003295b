#include "agent/node/checks.h"

#include <strings.h>

#include <algorithm>

#include "sched/probes.h"

namespace picket::agent {
namespace {

platform::Connect connect_to(const auto& action, const sched::Container& container) {
  const sched::Port port = sched::resolve_port(action.port, container).value_or(sched::Port());
  return {action.host.empty() || action.host == "localhost" ? "127.0.0.1" : action.host,
          platform::PortNumber(static_cast<std::uint16_t>(port.value))};
}

std::string request_target(std::string_view path) {
  std::string target = path.starts_with('/') ? "" : "/";
  for (const char each : path.substr(0, path.find('#'))) {
    const auto byte = static_cast<unsigned char>(each);
    target += byte > ' ' && byte < 0x7F ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return target;
}

platform::Connect http_get(const sched::HttpGetAction& action, const sched::Container& container) {
  platform::Connect connect = connect_to(action, container);
  const bool is_v6 = connect.address.find(':') != std::string::npos;
  const std::string host = is_v6 ? fmt::format("[{}]", connect.address) : connect.address;
  // Servers know Kubernetes' probes by this agent, to keep them from their logs and their redirects.
  std::vector<sched::HttpHeader> headers = {{"Host", fmt::format("{}:{}", host, connect.port)},
                                            {"User-Agent", "kube-probe/picket"},
                                            {"Accept", "*/*"}};
  std::erase_if(headers, [&](const sched::HttpHeader& usual) {
    return std::ranges::any_of(action.headers, [&](const sched::HttpHeader& own) {
      return strcasecmp(own.name.c_str(), usual.name.c_str()) == 0;
    });
  });
  headers.insert(headers.end(), action.headers.begin(), action.headers.end());
  connect.http_request = fmt::format("GET {} HTTP/1.1\r\n", request_target(action.path));
  for (const sched::HttpHeader& header : headers)
    connect.http_request += fmt::format("{}: {}\r\n", header.name, header.value);
  connect.http_request += "Connection: close\r\n\r\n";
  return connect;
}

// Messages quote the program's name, so no Secret's value may get into that.
platform::RunProgram with_variables(std::vector<std::string> argv, Environment& environment) {
  for (std::size_t i = 1; i < argv.size(); ++i) argv[i] = environment.expand(argv[i]);
  return {std::move(argv)};
}

// Nothing for an action that only a newer release knows.
std::optional<platform::Probe> probe_of(const Boxed<sched::Probe>& probe, const sched::Container& container,
                                        Environment& environment) {
  if (!probe || (!probe->exec && !probe->http_get && !probe->tcp_socket)) return std::nullopt;
  platform::Probe translated{.delay = probe->delay,
                             .timeout = probe->timeout,
                             .period = probe->period,
                             .successes = probe->successes,
                             .failures = probe->failures,
                             .grace = probe->grace};
  if (probe->exec) translated.action = with_variables(probe->exec->command, environment);
  if (probe->http_get) translated.action = http_get(*probe->http_get, container);
  if (probe->tcp_socket) translated.action = connect_to(*probe->tcp_socket, container);
  return translated;
}

std::optional<platform::Action> hook_of(const std::optional<sched::Hook>& hook,
                                        const sched::Container& container) {
  if (hook && hook->exec) return platform::RunProgram{hook->exec->command};
  if (hook && hook->http_get) return http_get(*hook->http_get, container);
  if (hook && hook->sleep) return platform::Pause{hook->sleep->length};
  return std::nullopt;
}

}  // namespace

platform::Checks checks_of(const sched::Container& container, Duration grace, Environment& environment) {
  platform::Checks checks{.startup = probe_of(container.startup, container, environment),
                          .liveness = probe_of(container.liveness, container, environment),
                          .readiness = probe_of(container.readiness, container, environment)};
  if (!container.hooks) return checks;
  checks.post_start = hook_of(container.hooks->post_start, container);
  checks.post_start_timeout = std::max(checks.post_start_timeout, grace);
  checks.pre_stop = hook_of(container.hooks->pre_stop, container);
  return checks;
}

}  // namespace picket::agent
