#include "agent/images/node_images.h"

#include <algorithm>

namespace picket::agent {
namespace {

constexpr std::size_t kAnnouncedImagesMax = 256;

}  // namespace

sched::NodeImage node_image_of(const platform::ImageEntry& entry) {
  sched::NodeImage image{.name = sched::ImageName(entry.name.text),
                         .digest = sched::ImageDigest(entry.digest.text),
                         .index_digest = sched::ImageDigest(entry.index_digest.text),
                         .manifest = sched::ImageDigest(entry.manifest.text),
                         .size = ByteCount(entry.size.value),
                         .imported = entry.imported,
                         .named_at = entry.named_at,
                         .architecture = entry.architecture.text};
  for (const platform::ImageOwner& owner : entry.only_for) image.only_for.emplace_back(owner.text);
  return image;
}

platform::ImageEntry image_entry_of(const sched::NodeImage& image) {
  platform::ImageEntry entry{.name = platform::ImageName(image.name.text),
                             .digest = platform::ImageDigest(image.digest.text),
                             .size = platform::Bytes(image.size.value),
                             .imported = image.imported,
                             .index_digest = platform::ImageDigest(image.index_digest.text),
                             .named_at = image.named_at,
                             .architecture = platform::Architecture(image.architecture),
                             .manifest = platform::ImageDigest(image.manifest.text)};
  for (const sched::NamespaceName& owner : image.only_for) entry.only_for.emplace(owner.text);
  return entry;
}

std::vector<sched::NodeImage> images_to_announce(std::vector<platform::ImageEntry> entries) {
  std::ranges::stable_sort(entries, std::greater<>(), [](const platform::ImageEntry& each) {
    return std::pair(each.imported, each.named_at);
  });
  entries.resize(std::min(entries.size(), kAnnouncedImagesMax));
  std::vector<sched::NodeImage> images;
  images.reserve(entries.size());
  for (const platform::ImageEntry& entry : entries) images.push_back(node_image_of(entry));
  return images;
}

}  // namespace picket::agent
