#include "agent/node/volume_files.h"

#include <map>

#include "sched/state/configs.h"

namespace picket::agent {

std::vector<platform::VolumeFile> files_of(const sched::ProjectedVolume& volume,
                                           const sched::Assignment& assignment, const NodeContext& context) {
  std::vector<platform::VolumeFile> files;
  std::map<std::string, std::size_t> places;
  const auto add = [&](const std::string& path, const std::string& content,
                       std::optional<sched::FileMode> mode) {
    const auto [place, is_new] = places.try_emplace(path, files.size());
    if (is_new) files.emplace_back();
    const sched::FileMode chosen = mode.value_or(volume.default_mode.value_or(sched::kDefaultFileMode));
    files[place->second] = {path, content, chosen.value};
  };
  const auto add_keys = [&](const std::vector<sched::KeyToPath>& items, const sched::Blobs& data) {
    for (const sched::KeyToPath& item : items) {
      if (data.contains(item.key)) add(item.path, data.at(item.key).text, item.mode);
    }
    if (!items.empty()) return;
    for (const auto& [key, value] : data) add(key, value.text, std::nullopt);
  };
  for (const sched::Projection& source : volume.sources) {
    const std::optional<sched::ConfigProjection>& wanted = source.config();
    if (const sched::Config* config =
            wanted ? sched::find_config(assignment, source.secret.has_value(), wanted->name) : nullptr) {
      add_keys(wanted->items, config->data);
      add_keys(wanted->items, config->binary_data);
    }
    if (!source.downward) continue;
    for (const sched::DownwardFile& item : source.downward->items) {
      if (item.field) add(item.path, field_value(assignment, item.field->path, context), item.mode);
      if (item.resource) add(item.path, resource_value(assignment.spec, *item.resource, context), item.mode);
    }
  }
  return files;
}

}  // namespace picket::agent
