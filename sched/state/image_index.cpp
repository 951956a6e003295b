#include "sched/state/image_index.h"

#include <algorithm>
#include <utility>

namespace picket::sched {
namespace {

std::string_view architecture_of(const Node& node) {
  const auto label = node.status.own_labels.find("kubernetes.io/arch");
  return label != node.status.own_labels.end() ? std::string_view(label->second) : "";
}

// A digest overrides a tag.
std::string_view indexed_version(const Image& image) {
  const std::string_view version = image.version;
  if (const std::size_t at = version.find('@'); at != version.npos) return version.substr(at);
  return version.empty() ? ":latest" : version;
}

}  // namespace

void ImageIndex::follow(const Node* before, const Node* after) {
  if (before != nullptr && after != nullptr && before->status.images == after->status.images &&
      architecture_of(*before) == architecture_of(*after))
    return;
  if (before != nullptr) count(*before, /*add=*/false);
  if (after != nullptr) count(*after, /*add=*/true);
}

void ImageIndex::count(const Node& node, bool add) {
  const NodeName name(node.metadata.name.text);
  for (const NodeImage& each : node.status.images) {
    if (each.architecture != architecture_of(node)) continue;
    const Image image(each.name);
    const ImageDigest& pinned = each.index_digest.empty() ? each.digest : each.index_digest;
    Versions& versions = repositories_[image.repository];
    for (const std::string& version : {image.version, '@' + pinned.text}) {
      Holders& holders = versions[version];
      WallTime& latest = holders.latest_import[each.architecture];
      if (add) {
        Copy& copy = holders.nodes[name];
        copy.architecture = each.architecture;
        if (each.imported && version.starts_with(':')) copy.imported_at = each.named_at;
        latest = std::max(latest, copy.imported_at);
      } else if (holders.nodes.erase(name) > 0 && std::exchange(latest, {}) != WallTime()) {
        for (const auto& [holder, copy] : holders.nodes) {
          if (copy.architecture == each.architecture) latest = std::max(latest, copy.imported_at);
        }
      }
      if (holders.nodes.empty()) versions.erase(version);
    }
    if (versions.empty()) repositories_.erase(image.repository);
  }
}

std::int64_t ImageIndex::count_missing(const NodeName& node, const std::vector<Image>& images,
                                       const std::vector<Image>& host_images) const {
  return std::ranges::count_if(images, [&](const Image& image) {
    const auto versions = repositories_.find(image.repository);
    if (versions == repositories_.end() || image.is_among(host_images)) return false;
    const auto holders = versions->second.find(indexed_version(image));
    if (holders == versions->second.end()) return false;
    const auto& [nodes, latest_import] = holders->second;
    const auto own = nodes.find(node);
    return own == nodes.end() || own->second.imported_at < latest_import.at(own->second.architecture);
  });
}

}  // namespace picket::sched
