#include <algorithm>
#include <set>

#include "base/ip.h"
#include "sched/model/pod/pod_sources.h"
#include "sched/validation/file_volumes.h"
#include "sched/validation/pod_spec.h"
#include "sched/validation/storage.h"

// A pod's volumes, host names, and the sources of its variables.
namespace picket::sched {
namespace {

constexpr std::size_t kPathLengthMax = 4095;
constexpr std::size_t kVolumesMax = 256;  // Of a pod, and mounts of a container.

// Leaves out empty steps and dots, so that one place has one spelling.
Result<> normalize_steps(std::string& path) {
  PICKET_TRY(check_no_nul(path));
  if (path.size() > kPathLengthMax) return fail(fmt::format("must have at most {} bytes", kPathLengthMax));
  std::vector<std::string> steps;
  for (const std::string_view step : split(path, '/')) {
    if (step == "..") return fail(in_quotes(path) + " must not contain '..'");
    if (!step.empty() && step != ".") steps.emplace_back(step);
  }
  path = (path.starts_with('/') ? "/" : "") + join(steps, "/");
  return {};
}

Verdict<> normalize_volume(Volume& volume, const PodSpec& spec, const Field& at) {
  PICKET_TRY((at / "name").check(check_dns_label(volume.name.text)));
  const int sources = int{volume.empty_dir.has_value()} + int{volume.host_path.has_value()} +
                      int{volume.config_map.has_value()} + int{volume.secret.has_value()} +
                      (volume.claim ? 1 : 0) + (volume.nfs ? 1 : 0) + (volume.downward ? 1 : 0) +
                      (volume.projected ? 1 : 0);
  if (sources > 1) return at.invalid("a volume has only one source, such as emptyDir or configMap");
  if (sources == 0) volume.empty_dir.emplace();
  if (volume.claim)
    return (at / "persistentVolumeClaim" / "claimName").check(check_dns_name(volume.claim->name.text));
  if (volume.nfs) return normalize_nfs(*volume.nfs, at / "nfs");
  if (volume.host_path) return (at / "hostPath" / "path").check(normalize_absolute(volume.host_path->path));
  if (volume.has_files()) return normalize_file_volume(volume, spec, at);
  return (at / "emptyDir" / "sizeLimit")
      .check(check_resource(ResourceName("memory"), volume.empty_dir->size_limit.value_or(Quantity())));
}

Verdict<> normalize_mounts(std::vector<VolumeMount>& mounts, const PodSpec& spec, const Field& at) {
  if (mounts.size() > kVolumesMax) return at.invalid(fmt::format("must have at most {} items", kVolumesMax));
  std::set<std::string> paths;
  for (std::size_t i = 0; i < mounts.size(); ++i) {
    VolumeMount& mount = mounts[i];
    if (std::ranges::count(spec.volumes, mount.name, &Volume::name) == 0)
      return (at[i] / "name").invalid("the pod has no volume named " + in_quotes(mount.name.text));
    const Field path = at[i] / "mountPath";
    PICKET_TRY(path.check(normalize_mount_path(mount.path)));
    if (!paths.insert(mount.path).second) return path.invalid("another volume is mounted there");
    PICKET_TRY((at[i] / "subPath").check(normalize_relative(mount.sub_path)));
    PICKET_TRY((at[i] / "subPathExpr").check(normalize_relative(mount.sub_path_expression)));
    if (!mount.sub_path.empty() && !mount.sub_path_expression.empty())
      return (at[i] / "subPathExpr").invalid("cannot be set together with subPath");
  }
  return {};
}

Verdict<> check_source(const EnvSource& from, const PodSpec& spec, const Field& at) {
  const int sources = int{from.field.has_value()} + int{from.resource.has_value()} +
                      int{from.config_map.has_value()} + int{from.secret.has_value()};
  if (sources != 1)
    return at.invalid("must have one of fieldRef, resourceFieldRef, configMapKeyRef and secretKeyRef");
  if (from.resource) return check_resource_field(*from.resource, spec, at / "resourceFieldRef");
  if (from.field) {
    if (named<PodField>(from.field->path) || label_at({}, from.field->path)) return {};
    constexpr auto kFields = names(PodField{});
    return (at / "fieldRef" / "fieldPath")
        .invalid(fmt::format("{} must be one of {}, metadata.labels['KEY'], metadata.annotations['KEY']",
                             in_quotes(from.field->path), join({kFields.begin(), kFields.end()}, ", ")));
  }
  const KeyRef& ref = from.secret ? *from.secret : *from.config_map;
  const Field field = at / (from.secret ? "secretKeyRef" : "configMapKeyRef");
  PICKET_TRY((field / "name").check(check_dns_name(ref.name.text)));
  return (field / "key").check(check_config_key(ref.key));
}

Verdict<> check_variable_sources(const Container& container, const PodSpec& spec, const Field& at) {
  for (std::size_t i = 0; i < container.env.size(); ++i) {
    const EnvVar& variable = container.env[i];
    if (!variable.from) continue;
    const Field field = (at / "env")[i] / "valueFrom";
    if (!variable.value.empty()) return field.invalid("cannot be set together with value");
    PICKET_TRY(check_source(*variable.from, spec, field));
  }
  for (std::size_t i = 0; i < container.env_from.size(); ++i) {
    const EnvFrom& from = container.env_from[i];
    const Field field = (at / "envFrom")[i];
    if (from.secret.has_value() == from.config_map.has_value())
      return field.invalid("must have one of configMapRef and secretRef");
    if (std::ranges::any_of(from.prefix, [](unsigned char c) { return c < ' ' || c >= 0x7F || c == '='; }))
      return (field / "prefix").invalid(in_quotes(from.prefix) + " must be printable ASCII, without '='");
    PICKET_TRY((field / (from.secret ? "secretRef" : "configMapRef") / "name")
                   .check(check_dns_name((from.secret ? from.secret : from.config_map)->name.text)));
  }
  return {};
}

Verdict<> check_host_names(const PodSpec& spec, const Field& at) {
  if (!spec.hostname.empty()) PICKET_TRY((at / "hostname").check(check_dns_label(spec.hostname)));
  if (!spec.subdomain.empty()) PICKET_TRY((at / "subdomain").check(check_dns_label(spec.subdomain)));
  for (std::size_t i = 0; i < spec.host_aliases.size(); ++i) {
    const HostAlias& alias = spec.host_aliases[i];
    const Field field = (at / "hostAliases")[i];
    if (!is_ip_address(alias.ip))
      return (field / "ip").invalid(in_quotes(alias.ip) + " is not an IP address");
    for (std::size_t n = 0; n < alias.hostnames.size(); ++n)
      PICKET_TRY((field / "hostnames")[n].check(check_dns_name(alias.hostnames[n])));
  }
  return {};
}

Verdict<> check_groups(const SecurityContext& security, const Field& at) {
  for (std::size_t i = 0; i < security.more_groups.size(); ++i)
    PICKET_TRY(
        (at / "supplementalGroups")[i].check(check_range(security.more_groups[i].value, 0, INT32_MAX)));
  return (at / "fsGroup").check(check_range(security.volume_group.value_or(GroupId()).value, 0, INT32_MAX));
}

}  // namespace

Result<> normalize_absolute(std::string& path) {
  if (!path.starts_with('/')) return fail(in_quotes(path) + " must be an absolute path");
  return normalize_steps(path);
}

Result<> normalize_mount_path(std::string& path) {
  if (path.empty()) return fail("a path is required");
  path.insert(0, "/");  // As in Kubernetes, a relative one starts at the root.
  PICKET_TRY(normalize_absolute(path));
  if (path == "/" || (path + '/').starts_with("/proc/"))
    return fail("nothing can be mounted at / or in /proc");
  return {};
}

Result<> normalize_relative(std::string& path) {
  if (path.starts_with('/')) return fail(in_quotes(path) + " must be a relative path");
  return normalize_steps(path);
}

Verdict<> normalize_sources(PodSpec& spec, const Field& at) {
  if (spec.volumes.size() > kVolumesMax)
    return (at / "volumes").invalid(fmt::format("must have at most {} items", kVolumesMax));
  std::set<VolumeName> seen;
  for (std::size_t i = 0; i < spec.volumes.size(); ++i) {
    const Field field = (at / "volumes")[i];
    PICKET_TRY(normalize_volume(spec.volumes[i], spec, field));
    if (!seen.insert(spec.volumes[i].name).second)
      return (field / "name").invalid("another volume is named " + in_quotes(spec.volumes[i].name.text));
  }
  for (const bool init : {false, true}) {
    std::vector<Container>& containers = init ? spec.init_containers : spec.containers;
    for (std::size_t i = 0; i < containers.size(); ++i) {
      const Field field = (at / (init ? "initContainers" : "containers"))[i];
      PICKET_TRY(normalize_mounts(containers[i].mounts, spec, field / "volumeMounts"));
      PICKET_TRY(check_variable_sources(containers[i], spec, field));
      if (!containers[i].security.more_groups.empty() || containers[i].security.volume_group)
        return (field / "securityContext")
            .invalid("supplementalGroups and fsGroup go in the pod's securityContext");
    }
  }
  PICKET_TRY(check_groups(spec.security, at / "securityContext"));
  return check_host_names(spec, at);
}

}  // namespace picket::sched
