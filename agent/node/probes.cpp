#include "agent/node/probes.h"

#include <algorithm>

#include "base/text.h"
#include "platform/probes/http_redirect.h"
#include "sched/model/pod/probe_port.h"

namespace picket::agent {
namespace {

struct ProbedContainer {
  const sched::Container& container;
  const std::string& address;  // The pod's.
  bool own_network = false;
};

// The kubelet's default host is the pod's address. Where that is the node's, loopback comes first, since it
// also reaches a server that listens nowhere else, and outlasts a change of the node's address.
platform::Connect connect_to(const auto& action, const ProbedContainer& probed) {
  const sched::Port port = sched::resolve_port(action.port, probed.container).value_or(sched::Port());
  platform::Connect connect{action.host.empty() ? "127.0.0.1" : action.host,
                            platform::PortNumber(static_cast<std::uint16_t>(port.value))};
  if (!action.host.empty() || probed.address == connect.address) return connect;
  if (probed.own_network) {
    connect.address = probed.address;
  } else {
    connect.fallback_address = probed.address;
  }
  return connect;
}

enum class CheckPurpose : std::uint8_t { kProbe, kHook };

platform::Connect http_get(const sched::HttpGetAction& action, const ProbedContainer& probed,
                           CheckPurpose purpose) {
  const bool is_hook = purpose == CheckPurpose::kHook;
  // Servers know Kubernetes' probes by this agent, to keep them from their logs and their redirects.
  std::vector<sched::HttpHeader> headers = {
      {"User-Agent", is_hook ? "kube-lifecycle/picket" : "kube-probe/picket"}, {"Accept", "*/*"}};
  std::erase_if(headers, [&](const sched::HttpHeader& usual) {
    return std::ranges::any_of(
        action.headers, [&](const sched::HttpHeader& own) { return lower(own.name) == lower(usual.name); });
  });
  headers.insert(headers.end(), action.headers.begin(), action.headers.end());
  platform::HttpGet request{.target = platform::http_target(action.path), .any_status = is_hook};
  for (const sched::HttpHeader& header : headers) {
    const std::string name = lower(header.name);
    if (name == "host") {
      if (request.host.empty()) request.host = header.value;
    } else if (!header.value.empty() || (name != "accept" && name != "user-agent")) {
      request.headers += fmt::format("{}: {}\r\n", header.name, header.value);
    }
  }
  platform::Connect connect = connect_to(action, probed);
  connect.request = std::move(request);
  connect.tls = action.scheme == sched::UriScheme::kHttps;
  return connect;
}

platform::Connect grpc_check(const sched::GrpcAction& action, const ProbedContainer& probed) {
  platform::Connect connect =
      connect_to(sched::TcpSocketAction{sched::PortOrName(std::to_string(action.port))}, probed);
  connect.grpc_service = action.service;
  return connect;
}

// Messages quote the program's name, so no Secret's value may get into that.
platform::RunProgram with_variables(std::vector<std::string> argv, Environment& environment) {
  for (std::size_t i = 1; i < argv.size(); ++i) argv[i] = environment.expand(argv[i]);
  return {std::move(argv)};
}

// Nothing for an action that only a newer release knows.
std::optional<platform::Probe> probe_of(const Boxed<sched::Probe>& probe, const ProbedContainer& container,
                                        Environment& environment) {
  if (!probe || (!probe->exec && !probe->http_get && !probe->tcp_socket && !probe->grpc)) return std::nullopt;
  platform::Probe translated{.delay = probe->delay,
                             .timeout = probe->timeout,
                             .period = probe->period,
                             .successes = probe->successes,
                             .failures = probe->failures,
                             .grace = probe->grace};
  if (probe->exec) translated.action = with_variables(probe->exec->command, environment);
  if (probe->http_get) translated.action = http_get(*probe->http_get, container, CheckPurpose::kProbe);
  if (probe->tcp_socket) translated.action = connect_to(*probe->tcp_socket, container);
  if (probe->grpc) translated.action = grpc_check(*probe->grpc, container);
  return translated;
}

std::optional<platform::Action> hook_of(const std::optional<sched::Hook>& hook,
                                        const ProbedContainer& container) {
  if (hook && hook->exec) return platform::RunProgram{hook->exec->command};
  if (hook && hook->http_get) return http_get(*hook->http_get, container, CheckPurpose::kHook);
  if (hook && hook->sleep) return platform::Pause{hook->sleep->length};
  return std::nullopt;
}

}  // namespace

platform::ProbesAndHooks probes_and_hooks_of(const sched::Container& container, const std::string& address,
                                             bool own_network, Environment& environment) {
  const ProbedContainer probed{container, address, own_network};
  platform::ProbesAndHooks probes{.startup = probe_of(container.startup, probed, environment),
                                  .liveness = probe_of(container.liveness, probed, environment),
                                  .readiness = probe_of(container.readiness, probed, environment)};
  if (!container.hooks) return probes;
  probes.post_start = hook_of(container.hooks->post_start, probed);
  probes.pre_stop = hook_of(container.hooks->pre_stop, probed);
  return probes;
}

}  // namespace picket::agent
