#include "sched/validation/pod_spec.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "sched/validation/environment.h"
#include "sched/validation/probes.h"
#include "sched/validation/security.h"

namespace picket::sched {
namespace {

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c > ' ' && c < 0x7F; });
}

Verdict<> check_amounts(const ResourceList& amounts, const Field& at) {
  for (const auto& [name, amount] : amounts) {
    if (name.text == "pods") return at[name.text].invalid("a container cannot ask for pods");
    PICKET_TRY(at[name.text].check(check_resource(name, amount)));
  }
  return {};
}

Verdict<> normalize_resources(Requirements& resources, const Field& at) {
  PICKET_TRY(check_amounts(resources.limits, at / "limits"));
  PICKET_TRY(check_amounts(resources.requests, at / "requests"));
  resources.requests.insert(resources.limits.begin(), resources.limits.end());
  for (const auto& [name, request] : resources.requests) {
    const Field field = (at / "requests")[name.text];
    const auto limit = resources.limits.find(name);
    const bool limited = limit != resources.limits.end();
    if (limited && request > limit->second) {
      return field.invalid(
          fmt::format("{} must not be above the limit, {}", request.text(), limit->second.text()));
    }
    if (is_extended(name) && (!limited || request != limit->second)) {
      return field.invalid("a device cannot be overcommitted, so it needs a limit that equals the request");
    }
  }
  return {};
}

Verdict<> check_security(const SecurityContext& security, const Field& at) {
  PICKET_TRY((at / "runAsUser").check(check_range(security.user.value_or(UserId()).value, 0, INT32_MAX)));
  return (at / "runAsGroup").check(check_range(security.group.value_or(GroupId()).value, 0, INT32_MAX));
}

Verdict<> check_words(const std::vector<std::string>& words, const Field& at) {
  for (std::size_t i = 0; i < words.size(); ++i) PICKET_TRY(at[i].check(check_no_nul(words[i])));
  return {};
}

Verdict<> check_process(const Container& container, const Field& at) {
  if (container.image.empty() && container.command.empty()) {
    return (at / "command").invalid("a container with no image needs a command");
  }
  if (!container.command.empty() && container.command.front().empty()) {
    return (at / "command")[0].invalid("the program's name must not be empty");
  }
  PICKET_TRY(check_words(container.command, at / "command"));
  PICKET_TRY(check_words(container.args, at / "args"));
  PICKET_TRY((at / "workingDir").check(check_no_nul(container.working_dir)));
  if (!container.working_dir.empty() && !container.working_dir.starts_with('/')) {
    return (at / "workingDir").invalid(in_quotes(container.working_dir) + " must be an absolute path");
  }
  for (std::size_t i = 0; i < container.env.size(); ++i) {
    const std::string& name = container.env[i].name;
    const Field variable = (at / "env")[i];
    const auto is_allowed = [](unsigned char c) { return c >= ' ' && c < 0x7F && c != '='; };
    if (name.empty() || !std::ranges::all_of(name, is_allowed)) {
      return (variable / "name")
          .invalid(in_quotes(name) + " must be printable ASCII, not empty and without '='");
    }
    PICKET_TRY((variable / "value").check(check_no_nul(container.env[i].value)));
  }
  return check_security(container.security, at / "securityContext");
}

Verdict<> normalize_container(Container& container, const Field& at) {
  PICKET_TRY((at / "name").check(check_dns_label(container.name.text)));
  if (!is_visible_ascii(container.image.text) || container.image.text.size() > 2 * kNameLengthMax) {
    return (at / "image").invalid(in_quotes(container.image.text) + " is not the name of an image");
  }
  const std::string& policy = container.image_pull_policy;
  if (!policy.empty() && policy != "Always" && policy != "IfNotPresent" && policy != "Never") {
    return (at / "imagePullPolicy").invalid(in_quotes(policy) + " must be Always, IfNotPresent or Never");
  }
  PICKET_TRY(check_process(container, at));
  return normalize_resources(container.resources, at / "resources");
}

Verdict<> normalize_containers(PodSpec& spec, const Field& at) {
  std::set<ContainerName> seen;
  for (const bool init : {false, true}) {
    std::vector<Container>& containers = init ? spec.init_containers : spec.containers;
    for (std::size_t i = 0; i < containers.size(); ++i) {
      Container& container = containers[i];
      const Field field = (at / (init ? "initContainers" : "containers"))[i];
      PICKET_TRY(normalize_container(container, field));
      if (!seen.insert(container.name).second) {
        return (field / "name").invalid("another container is named " + in_quotes(container.name.text));
      }
      if (container.restart_policy && (!init || container.restart_policy != RestartPolicy::kAlways)) {
        return (field / "restartPolicy")
            .invalid("it can only be Always, on an init container, which that makes a sidecar");
      }
    }
  }
  return {};
}

}  // namespace

Verdict<> check_scheduler_name(const std::string& name, const Field& spec) {
  return name.empty() ? Verdict<>() : (spec / "schedulerName").check(check_dns_name(name));
}

Verdict<> normalize_spec(PodSpec& spec, const Field& at) {
  if (spec.containers.empty()) return (at / "containers").invalid("at least one container is required");
  PICKET_TRY(normalize_containers(spec, at));
  PICKET_TRY(normalize_sources(spec, at));
  if (spec.run_limit)
    PICKET_TRY((at / "activeDeadlineSeconds").check(check_range(spec.run_limit->count(), 1, INT32_MAX)));
  PICKET_TRY(
      (at / "terminationGracePeriodSeconds").check(check_range(spec.grace.count(), 0, kGraceMax.count())));
  PICKET_TRY(normalize_probes(spec, at));
  if (!spec.node.empty()) PICKET_TRY((at / "nodeName").check(check_node_name(spec.node.text)));
  PICKET_TRY(check_labels(spec.node_selector, at / "nodeSelector"));
  PICKET_TRY(check_placement(spec, at));
  PICKET_TRY(check_scheduler_name(spec.scheduler_name, at));
  if (!spec.runtime_class.empty() && spec.runtime_class != "nvidia") {
    return (at / "runtimeClassName")
        .invalid(in_quotes(spec.runtime_class) + " is not a runtime class here: use nvidia, or none");
  }
  PICKET_TRY(check_class_name(spec.priority_class, at));
  PICKET_TRY(check_privileges(spec, at));
  PICKET_TRY(normalize_environment(spec, at));
  return check_security(spec.security, at / "securityContext");
}

Verdict<> normalize_pod(const Metadata& metadata, PodSpec& spec, const Field& at) {
  PICKET_TRY(normalize_spec(spec, at / "spec"));
  PICKET_TRY(check_placement(metadata.annotations, at / "metadata" / "annotations"));
  return check_membership(metadata.annotations, at / "metadata" / "annotations");
}

Verdict<> check_membership(const Labels& annotations, const Field& at) {
  for (const std::string key : {kGroupAnnotation, kQueueAnnotation}) {
    if (const auto found = annotations.find(key); found != annotations.end())
      PICKET_TRY(at[key].check(check_dns_name(found->second)));
  }
  return {};
}

// A key becomes a file's name.
Result<> check_config_key(std::string_view key) {
  const auto is_allowed = [](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.';
  };
  if (!key.empty() && key.size() <= kNameLengthMax && std::ranges::all_of(key, is_allowed) && key != "." &&
      !key.starts_with("..")) {
    return {};
  }
  return fail(fmt::format("a key is 1 to {} letters, digits, '-', '_' and '.', and does not start with '..'",
                          kNameLengthMax));
}

Verdict<> check_class_name(const PriorityClassName& name, const Field& spec) {
  return name.empty() ? Verdict<>() : (spec / "priorityClassName").check(check_dns_name(name.text));
}

Verdict<> normalize_queue_name(QueueName& queue, const Field& spec) {
  if (queue.empty()) queue = QueueName(kDefaultName);
  return (spec / "queue").check(check_name(Kind::kQueue, queue.text));
}

}  // namespace picket::sched
