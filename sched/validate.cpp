#include "sched/validate.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "sched/names.h"
#include "sched/objects/difference.h"

namespace picket::sched {
namespace {

constexpr std::size_t kAnnotationBytesMax = 256 * 1024;
constexpr std::uint64_t kPodsMebibytesMax = 32;  // Each pod has its own copy of its template.

// A place in an object. Until normalize() adds the object's name, a refusal says only what is wrong there.
struct Field {
  std::string path;

  Field operator/(std::string_view member) const { return {fmt::format("{}.{}", path, member)}; }
  Field operator[](std::size_t index) const { return {fmt::format("{}[{}]", path, index)}; }
  Field operator[](const std::string& key) const {
    return {fmt::format("{}[{}]", path, key.size() > 2 * kNameLengthMax ? "..." : printable(key))};
  }

  [[nodiscard]] Verdict<> invalid(std::string why) const {
    return refuse(Reason::kInvalid, std::move(why), path);
  }
  [[nodiscard]] Verdict<> check(const Result<>& result) const {
    return result ? Verdict<>() : invalid(result.error().message);
  }
};

Result<> check_range(std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return {};
  return fail(fmt::format("{} must be between {} and {}", value, least, most));
}

// The kernel would cut the text short there.
Result<> check_no_nul(std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return {};
  return fail("must not contain a NUL byte");
}

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c > ' ' && c < 0x7F; });
}

Verdict<> check_labels(const Labels& labels, const Field& at) {
  for (const auto& [key, value] : labels) PICKET_TRY(at[key].check(check_label(key, value)));
  return {};
}

Verdict<> check_labels_and_annotations(const Metadata& metadata, const Field& at) {
  PICKET_TRY(check_labels(metadata.labels, at / "labels"));
  const Field annotations = at / "annotations";
  std::size_t bytes = 0;
  for (const auto& [key, value] : metadata.annotations) {
    PICKET_TRY(annotations[key].check(check_label_key(key)));
    PICKET_TRY(annotations[key].check(check_no_nul(value)));
    bytes += key.size() + value.size();
  }
  if (bytes <= kAnnotationBytesMax) return {};
  return annotations.invalid(fmt::format("must have at most {} bytes in all", kAnnotationBytesMax));
}

Result<> check_name(Kind kind, std::string_view name) {
  if (kind == Kind::kNamespace) return check_dns_label(name);
  // These names become the values of labels.
  const bool in_labels = kind == Kind::kNode || kind == Kind::kJob || kind == Kind::kQueue;
  return check_dns_name(name, in_labels ? kLabelLengthMax : kNameLengthMax);
}

// The name, or one like those that will be generated.
std::string likely_name(const Metadata& metadata) {
  if (!metadata.name.empty()) return metadata.name.text;
  return metadata.generate_name.substr(0, kNamePrefixMax) + std::string(kNameSuffixLength, 'x');
}

Verdict<> normalize_metadata(Kind kind, Metadata& metadata) {
  const Field at{"metadata"};
  if (!info(kind).namespaced) {
    metadata.name_space = {};
  } else {
    if (metadata.name_space.empty()) metadata.name_space = NamespaceName(kDefaultName);
    PICKET_TRY((at / "namespace").check(check_dns_label(metadata.name_space.text)));
  }
  if (metadata.name.empty() && metadata.generate_name.empty()) {
    return (at / "name").invalid("a name or generateName is required");
  }
  PICKET_TRY((at / "generateName").check(check_no_nul(metadata.generate_name)));
  PICKET_TRY((at / (metadata.name.empty() ? "generateName" : "name"))
                 .check(check_name(kind, likely_name(metadata))));
  return check_labels_and_annotations(metadata, at);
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

Verdict<> check_scheduler_name(const std::string& name, const Field& spec) {
  return name.empty() ? Verdict<>() : (spec / "schedulerName").check(check_dns_name(name));
}

Verdict<> normalize_spec(PodSpec& spec, const Field& at) {
  if (spec.containers.empty()) return (at / "containers").invalid("at least one container is required");
  std::set<ContainerName> seen;
  for (std::size_t i = 0; i < spec.containers.size(); ++i) {
    Container& container = spec.containers[i];
    const Field field = (at / "containers")[i];
    PICKET_TRY(normalize_container(container, field));
    if (!seen.insert(container.name).second) {
      return (field / "name").invalid("another container is named " + in_quotes(container.name.text));
    }
  }
  PICKET_TRY(
      (at / "terminationGracePeriodSeconds").check(check_range(spec.grace.count(), 0, kGraceMax.count())));
  if (!spec.node.empty()) PICKET_TRY((at / "nodeName").check(check_node_name(spec.node.text)));
  PICKET_TRY(check_labels(spec.node_selector, at / "nodeSelector"));
  PICKET_TRY(check_scheduler_name(spec.scheduler_name, at));
  return check_security(spec.security, at / "securityContext");
}

Verdict<> normalize_queue_name(QueueName& queue, const Field& spec) {
  if (queue.empty()) queue = QueueName(kDefaultName);
  return (spec / "queue").check(check_name(Kind::kQueue, queue.text));
}

Verdict<> normalize_role(Role& role, const Field& at) {
  PICKET_TRY((at / "name").check(check_dns_label(role.name.text)));
  PICKET_TRY((at / "replicas").check(check_range(role.replicas, 0, kReplicasMax)));
  role.min_available = role.min_available.value_or(role.replicas);
  PICKET_TRY((at / "minAvailable").check(check_range(*role.min_available, 0, role.replicas)));
  PICKET_TRY(check_labels_and_annotations(role.pod.metadata, at / "template" / "metadata"));
  return normalize_spec(role.pod.spec, at / "template" / "spec");
}

Verdict<> normalize_spec(JobSpec& spec, const Field& at) {
  if (spec.roles.empty()) return (at / "tasks").invalid("at least one task is required");
  std::set<RoleName> seen;
  std::int32_t replicas = 0;
  std::int32_t minimums = 0;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < spec.roles.size(); ++i) {
    Role& role = spec.roles[i];
    const Field field = (at / "tasks")[i];
    if (role.name.empty()) role.name = RoleName(fmt::format("default{}", i));
    PICKET_TRY(normalize_role(role, field));
    if (!seen.insert(role.name).second) {
      return (field / "name").invalid("another task is named " + in_quotes(role.name.text));
    }
    replicas += role.replicas;
    minimums += *role.min_available;
    if (replicas > kReplicasMax) {
      return (field / "replicas").invalid(fmt::format("a job has at most {} replicas in all", kReplicasMax));
    }
    bytes += static_cast<std::uint64_t>(role.replicas) * text_size(role.pod);
    if (bytes > kPodsMebibytesMax << 20) {
      return (field / "replicas")
          .invalid(
              fmt::format("a job's templates times their replicas come to at most {} MiB, and these to {}: "
                          "move long scripts into files on the nodes",
                          kPodsMebibytesMax, (bytes >> 20) + 1));
    }
  }
  if (spec.min_available == 0) spec.min_available = minimums;
  PICKET_TRY((at / "minAvailable").check(check_range(spec.min_available, 0, replicas)));
  PICKET_TRY(check_scheduler_name(spec.scheduler_name, at));
  return normalize_queue_name(spec.queue, at);
}

Verdict<> normalize_spec(QuotaSpec& spec, const Field& at) {
  for (const auto& [name, amount] : spec.hard) {
    const Field field = (at / "hard")[name.text];
    const Result<QuotaKey> key = parse_quota_key(name);
    if (!key) return field.invalid(key.error().message);
    if ((name.text == "pods" || is_extended(name)) && key->measure != QuotaKey::Measure::kNothing &&
        !amount.amount().is_whole()) {
      return field.invalid(amount.text() + " must be a whole number");
    }
  }
  return {};
}

Verdict<> normalize_spec(PodGroupSpec& spec, const Field& at) {
  PICKET_TRY((at / "minMember").check(check_range(spec.min_member, 0, kReplicasMax)));
  for (const auto& [role, minimum] : spec.min_per_role) {
    const Field field = (at / "minTaskMember")[role.text];
    PICKET_TRY(field.check(check_dns_label(role.text)));
    PICKET_TRY(field.check(check_range(minimum, 0, kReplicasMax)));
  }
  for (const auto& [name, amount] : spec.min_resources) {
    PICKET_TRY((at / "minResources")[name.text].check(check_label_key(name.text)));
  }
  return normalize_queue_name(spec.queue, at);
}

Verdict<> normalize_spec(QueueSpec& spec, const Field& at) {
  if (spec.weight == 0) spec.weight = 1;
  return (at / "weight").check(check_range(spec.weight, 1, UINT16_MAX));
}

Verdict<> normalize_spec(NamespaceSpec& /*spec*/, const Field& /*at*/) { return {}; }

Verdict<> normalize_spec(NodeSpec& spec, const Field& /*at*/) {
  if (spec.unschedulable == false) spec.unschedulable.reset();
  return {};
}

Verdict<> check_pod_names(const Job& job) {
  for (std::size_t i = 0; i < job.spec.roles.size(); ++i) {
    const Role& role = job.spec.roles[i];
    const std::string last =
        fmt::format("{}-{}-{}", likely_name(job.metadata), role.name, std::max(role.replicas - 1, 0));
    if (last.size() <= kLabelLengthMax) continue;
    return (Field{"spec.tasks"}[i] / "name")
        .invalid(
            fmt::format("the pod name {} would have over {} characters: shorten the job's or the task's name",
                        in_quotes(last), kLabelLengthMax));
  }
  return {};
}

Verdict<> check_membership(const Pod& pod) {
  for (const std::string key : {kGroupAnnotation, kQueueAnnotation}) {
    const auto found = pod.metadata.annotations.find(key);
    if (found == pod.metadata.annotations.end()) continue;
    PICKET_TRY(Field{"metadata.annotations"}[key].check(check_dns_name(found->second)));
  }
  return {};
}

Verdict<> normalize_fields(Object& object) {
  PICKET_TRY(normalize_metadata(kind_of(object), metadata_of(object)));
  PICKET_TRY(std::visit([](auto& each) { return normalize_spec(each.spec, Field{"spec"}); }, object));
  if (const auto* job = std::get_if<Job>(&object)) return check_pod_names(*job);
  if (const auto* pod = std::get_if<Pod>(&object)) return check_membership(*pod);
  return {};
}

}  // namespace

Verdict<> normalize(Object& object) {
  const Verdict<> verdict = normalize_fields(object);
  if (verdict) return {};
  return invalid(object, verdict.error().field, verdict.error().message);
}

tl::unexpected<Refusal> invalid(const Object& object, const std::string& field, std::string_view why) {
  const Metadata& metadata = metadata_of(object);
  const std::string name = in_quotes(metadata.name.empty() ? metadata.generate_name : metadata.name.text);
  return refuse(Reason::kInvalid,
                fmt::format("{} {} is invalid: {}: {}", name_of(kind_of(object)), name, field, why), field);
}

Result<> check_node_name(std::string_view name) { return check_name(Kind::kNode, name); }

Result<> check_label(std::string_view key, std::string_view value) {
  PICKET_TRY(check_label_key(key));
  return check_label_value(value);
}

Result<> check_resource(const ResourceName& name, const Quantity& amount) {
  PICKET_TRY(check_label_key(name.text));
  const bool counted = is_extended(name) || name.text == "pods";
  if (!counted && name.text != "cpu" && !is_bytes(name)) {
    return fail(in_quotes(name.text) +
                " is not a resource: use cpu, memory, ephemeral-storage, or a device such as nvidia.com/gpu");
  }
  if (amount.amount() > kRequestMax) {
    return fail(fmt::format("{} is too large: the most is {}", amount.text(), kRequestMax.units()));
  }
  if (counted && !amount.amount().is_whole()) return fail(amount.text() + " must be a whole number");
  return {};
}

}  // namespace picket::sched
