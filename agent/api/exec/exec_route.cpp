#include "agent/api/exec/exec_route.h"

#include <algorithm>

#include "agent/api/exec/attachment.h"
#include "agent/api/exec/exec_stream.h"
#include "agent/api/exec/handshake.h"
#include "agent/api/logs/pod_notices.h"
#include "agent/http/websocket.h"

namespace picket::agent {
namespace {

// The headers that accept it.
sched::Verdict<std::string> answer_handshake(const HttpRequest& request) {
  for (const std::string_view protocol : {kChannelsV5, kChannelsV4}) {
    if (std::optional<std::string> headers = accept_websocket(request, protocol)) return std::move(*headers);
  }
  return sched::refuse(sched::Reason::kBadRequest,
                       fmt::format("exec needs a WebSocket with the protocol {} or {}, as kubectl 1.30 and "
                                   "later open; SPDY is not served",
                                   kChannelsV5, kChannelsV4));
}

sched::Verdict<std::string> running_container(const sched::Pod& pod, std::string name) {
  const auto bad = [&](std::string_view why) {
    return sched::refuse(sched::Reason::kBadRequest, fmt::format("pod \"{}\" {}", pod.metadata.name, why));
  };
  std::vector<std::string> all;
  for (const sched::ContainerName& each : container_names(pod.spec)) all.push_back(each.text);
  if (name.empty() && pod.spec.containers.size() > 1)
    return bad("has several containers; name one of " + join(all, ", "));
  if (name.empty()) name = pod.spec.containers.at(0).name.text;
  if (std::ranges::count(all, name) == 0)
    return bad(fmt::format("has no container \"{}\", only {}", name, join(all, ", ")));
  const auto runs = [&](const sched::ContainerStatus& each) {
    return each.name.text == name && each.state.running;
  };
  if (std::ranges::any_of(pod.status.containers, runs) ||
      std::ranges::any_of(pod.status.init_containers, runs))
    return name;
  return bad(fmt::format("is {}, and its container \"{}\" is not running", name_of(pod.status.task), name));
}

// The handshake comes last. kubectl answers a refusal by trying SPDY, and shows only what that is told.
sched::Verdict<ExecOptions> resolve_target(Service& service, Reply<Get> reply, const Permissions& caller,
                                           ExecOptions options,
                                           const sched::Verdict<std::string>& handshake) {
  if (!reply) return fail(std::move(reply.error()));
  const auto& pod = object_cast<sched::Pod>(reply->object);
  PICKET_TRY(check_may_exec(caller, pod));
  options.command.container = PICKET_TRY(running_container(pod, options.command.container));
  options.handshake = PICKET_TRY(handshake);
  options.node = pod.spec.node;
  options.task = {pod.metadata.uid, pod.status.attempt};
  if (!options.command.argv.empty()) return options;
  for (const auto* list : {&pod.spec.init_containers, &pod.spec.containers}) {
    const auto container =
        std::ranges::find(*list, sched::ContainerName(options.command.container), &sched::Container::name);
    if (container == list->end()) continue;
    options.command.input &= container->input.value_or(false);
    options.command.terminal &= container->terminal.value_or(false);
    options.attachment = attachment_to(service, pod, *container);
  }
  return options;
}

}  // namespace

sched::Verdict<> check_may_exec(const Permissions& caller, const sched::Pod& pod) {
  if (caller.access == Access::kAdmin) return {};
  const auto forbid = [&](std::string_view why) {
    return sched::refuse(sched::Reason::kForbidden, fmt::format("user {} may not exec in pod \"{}\": {}",
                                                                caller.tenant.user, pod.metadata.name, why));
  };
  if (!pod.spec.tenant) return forbid("it belongs to an admin");
  if (pod.spec.tenant != caller.tenant.user)
    return forbid(fmt::format("it belongs to user {}", pod.spec.tenant));
  std::vector<sched::GroupId> groups;
  const auto add = [&](const sched::SecurityContext& security) {
    groups.insert(groups.end(), security.more_groups.begin(), security.more_groups.end());
    if (security.group) groups.push_back(*security.group);
    if (security.volume_group) groups.push_back(*security.volume_group);
  };
  add(pod.spec.security);
  for (const auto* list : {&pod.spec.init_containers, &pod.spec.containers}) {
    for (const sched::Container& container : *list) add(container.security);
  }
  for (const sched::GroupId group : groups) {
    if (std::ranges::count(caller.tenant.groups, group) == 0)
      return forbid(fmt::format("it has group {}, which the caller lacks", group));
  }
  return {};
}

sched::Verdict<> serve_exec(Service& service, const HttpRequest& request, const sched::Ref& pod,
                            Parameters& query, const std::shared_ptr<Responder>& responder) {
  if (request.principal.stale) {
    return sched::refuse(sched::Reason::kServiceUnavailable,
                         "the mesh has no leader, so only an admin on the pod's own node may exec");
  }
  const Permissions& caller = request.principal.permissions;
  query.text("command");
  Target target = PICKET_TRY(Target::parse(request.target));
  ExecOptions options{.command = {.container = query.text("container"),
                                  .argv = std::move(target.command),
                                  .input = query.flag("stdin"),
                                  .terminal = query.flag("tty"),
                                  .tenant = platform::UserId(caller.tenant.user.value)},
                      .wants_out = query.flag("stdout"),
                      .wants_err = query.flag("stderr")};
  PICKET_TRY(query.finish());
  if (target.path.back() == "attach") {
    options.command.argv.clear();
  } else if (options.command.argv.empty()) {
    return sched::refuse(sched::Reason::kBadRequest,
                         "exec needs a command: one `command` parameter for each word");
  }
  service.ask(Get{pod}, [&service, responder, caller, options,
                         handshake = answer_handshake(request)](Reply<Get> reply) {
    sched::Verdict<ExecOptions> resolved =
        resolve_target(service, std::move(reply), caller, options, handshake);
    if (!resolved) return responder->refuse(resolved.error());
    stream_exec(service, std::move(*resolved), responder);
  });
  return {};
}

}  // namespace picket::agent
