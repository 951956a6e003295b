#include "sched/validation/file_volumes.h"

#include <algorithm>
#include <set>

#include "sched/model/pod/pod_sources.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

// Each may stand for up to 1 MiB of files.
constexpr std::size_t kProjectionsMax = 256;
constexpr std::size_t kDownwardFilesMax = 256;

Result<> check_mode(std::optional<FileMode> mode) {
  if (mode <= FileMode(0777)) return {};
  return fail(fmt::format("{} must be between 0 and 0777; an octal mode starts with 0", *mode));
}

// Checks the files of one volume, whose paths must differ.
class VolumeFileChecker {
 public:
  explicit VolumeFileChecker(const PodSpec& spec) : spec_(&spec) {}

  Verdict<> normalize_config(auto& config, const Field& at, const char* name_field = "name") {
    PICKET_TRY((at / name_field).check(check_dns_name(config.name.text)));
    for (std::size_t i = 0; i < config.items.size(); ++i) {
      PICKET_TRY(((at / "items")[i] / "key").check(check_config_key(config.items[i].key)));
      PICKET_TRY(normalize_item(config.items[i], (at / "items")[i]));
    }
    return {};
  }

  Verdict<> normalize_downward(std::vector<DownwardFile>& items, const Field& at) {
    downward_files_ += items.size();
    if (downward_files_ > kDownwardFilesMax)
      return at.invalid(fmt::format("a volume has at most {} such items", kDownwardFilesMax));
    for (std::size_t i = 0; i < items.size(); ++i) {
      PICKET_TRY(normalize_item(items[i], at[i]));
      PICKET_TRY(check_downward_source(items[i], at[i]));
    }
    return {};
  }

  Verdict<> normalize_projection(Projection& source, const Field& at) {
    const int sources = int{source.config_map.has_value()} + int{source.secret.has_value()} +
                        int{source.downward.has_value()} + int{source.token.has_value()};
    if (sources > 1)
      return at.invalid("a source has one of configMap, secret, downwardAPI and serviceAccountToken");
    if (source.config_map) return normalize_config(*source.config_map, at / "configMap");
    if (source.secret) return normalize_config(*source.secret, at / "secret");
    if (source.downward) return normalize_downward(source.downward->items, at / "downwardAPI" / "items");
    return source.token ? normalize_path(source.token->path, at / "serviceAccountToken" / "path")
                        : Verdict<>();
  }

 private:
  Verdict<> normalize_path(std::string& path, const Field& at) {
    PICKET_TRY(at.check(normalize_relative(path)));
    if (path.empty() || path.starts_with(".."))
      return at.invalid("must name a file, and not start with '..'");
    return paths_.insert(path).second ? Verdict<>() : at.invalid("another item has this path");
  }

  Verdict<> normalize_item(auto& item, const Field& at) {
    PICKET_TRY((at / "mode").check(check_mode(item.mode)));
    return normalize_path(item.path, at / "path");
  }

  [[nodiscard]] Verdict<> check_downward_source(const DownwardFile& item, const Field& at) const {
    if (item.field.has_value() == item.resource.has_value())
      return at.invalid("must have one of fieldRef and resourceFieldRef");
    if (item.resource) {
      if (item.resource->container.empty())
        return (at / "resourceFieldRef" / "containerName").invalid("a volume needs the container's name");
      return check_resource_field(*item.resource, *spec_, at / "resourceFieldRef");
    }
    const std::string& path = item.field->path;
    if (metadata_at({}, path) || (path.starts_with("metadata.") && named<PodField>(path))) return {};
    return (at / "fieldRef" / "fieldPath")
        .invalid(in_quotes(path) +
                 " must be metadata.name, .namespace, .uid, .labels, .annotations, .labels['KEY'] or "
                 ".annotations['KEY']");
  }

  const PodSpec* spec_;
  std::set<std::string> paths_;
  std::size_t downward_files_ = 0;
};

}  // namespace

Verdict<> normalize_file_volume(Volume& volume, const PodSpec& spec, const Field& at) {
  const char* name = volume.secret ? "secret" : "configMap";
  if (volume.downward) name = "downwardAPI";
  if (volume.projected) name = "projected";
  const Field source = at / name;
  PICKET_TRY((source / "defaultMode").check(check_mode(as_projected(volume).default_mode)));
  VolumeFileChecker files(spec);
  if (volume.config_map) return files.normalize_config(*volume.config_map, source);
  if (volume.secret) return files.normalize_config(*volume.secret, source, "secretName");
  if (volume.downward) return files.normalize_downward(volume.downward->items, source / "items");
  std::vector<Projection>& sources = volume.projected->sources;
  if (sources.size() > kProjectionsMax)
    return (source / "sources").invalid(fmt::format("must have at most {} items", kProjectionsMax));
  for (std::size_t i = 0; i < sources.size(); ++i)
    PICKET_TRY(files.normalize_projection(sources[i], (source / "sources")[i]));
  return {};
}

Verdict<> check_resource_field(const ResourceFieldRef& ref, const PodSpec& spec, const Field& at) {
  const auto has_it = [&](const std::vector<Container>& list) {
    return std::ranges::count(list, ref.container, &Container::name) > 0;
  };
  if (!ref.container.empty() && !has_it(spec.containers) && !has_it(spec.init_containers))
    return (at / "containerName").invalid("the pod has no container named " + in_quotes(ref.container.text));
  const ResourceName name(ref.resource.substr(ref.resource.find('.') + 1));
  if ((!ref.resource.starts_with("limits.") && !ref.resource.starts_with("requests.")) ||
      (name.text != "cpu" && !is_bytes(name))) {
    return (at / "resource")
        .invalid(in_quotes(ref.resource) +
                 " must be limits.R or requests.R, where R is cpu, memory or ephemeral-storage");
  }
  return (at / "divisor").check(check_resource(name, ref.divisor.value_or(Quantity())));
}

}  // namespace picket::sched
