#include "platform/images/image_choice.h"

#include <algorithm>

namespace picket::platform {
namespace {

bool is_open_to(const ImageEntry& entry, const ImageOwner& owner) {
  return entry.only_for.empty() || entry.only_for.contains(owner);
}

// The digest breaks a tie alike on every node.
bool is_named_later(const ImageEntry& a, const ImageEntry& b) {
  return std::tie(a.named_at, a.digest) > std::tie(b.named_at, b.digest);
}

}  // namespace

bool is_of(const ImageEntry& entry, const ImageReference& image) {
  if (entry.name == image.name()) return true;
  if (image.digest.empty() || (entry.digest != image.digest && entry.index_digest != image.digest))
    return false;
  const Result<ImageReference> own = ImageReference::parse(entry.name.text);
  return own && own->repository() == image.repository();
}

bool runs_on(const Architecture& node, const Architecture& image) {
  return node == image || (node.text == "arm64" && image.text == "arm") ||
         (node.text == "amd64" && image.text == "386");
}

std::vector<ImageEntry> ImageChoice::among_own(std::vector<ImageEntry> own) const {
  std::erase_if(own, [&](const ImageEntry& each) {
    return !is_open_to(each, owner) || !runs_on(architecture, each.architecture) || !is_of(each, image);
  });
  std::ranges::stable_sort(own, {}, [&](const ImageEntry& each) {
    return std::pair(each.architecture != architecture, !each.imported);
  });
  return own;
}

std::optional<ImageEntry> ImageChoice::newer_on_peers(const std::vector<ImageEntry>& own,
                                                      const std::vector<PeerImage>& peers,
                                                      bool imported) const {
  const auto counts = [&](const ImageEntry& each) {
    return each.imported == imported && each.architecture == architecture && is_open_to(each, owner) &&
           is_of(each, image);
  };
  const ImageEntry* newest = nullptr;
  for (const PeerImage& each : peers) {
    if (!counts(each.entry) || each.entry.manifest.empty()) continue;
    if (newest == nullptr || is_named_later(each.entry, *newest)) newest = &each.entry;
  }
  const auto is_as_new = [&](const ImageEntry& each) {
    return counts(each) && !is_named_later(*newest, each);
  };
  if (newest == nullptr || std::ranges::any_of(own, is_as_new)) return std::nullopt;
  return *newest;
}

std::vector<PeerImage> ImageChoice::holders_of(const ImageDigest& digest,
                                               std::vector<PeerImage> peers) const {
  std::erase_if(peers, [&](const PeerImage& each) {
    return each.entry.digest != digest || each.entry.architecture != architecture ||
           each.entry.manifest.empty() || !is_of(each.entry, image);
  });
  return peers;
}

WallTime naming_time(const ImageEntry& entry, const std::vector<ImageEntry>& own,
                     const std::vector<PeerImage>& peers, WallTime now) {
  const ImageEntry* newest = nullptr;
  const auto consider = [&](const ImageEntry& each) {
    if (each.name != entry.name || each.imported != entry.imported) return;
    if (newest == nullptr || is_named_later(each, *newest)) newest = &each;
  };
  std::ranges::for_each(own, consider);
  std::ranges::for_each(peers, consider, &PeerImage::entry);
  if (newest == nullptr) return now;
  // The same content again outdates no copy.
  if (newest->digest == entry.digest && newest->named_at != WallTime()) return newest->named_at;
  return std::max(now, newest->named_at + Duration(1));
}

void add_access(ImageEntry& entry, const ImageEntry& other) {
  if (entry.only_for.empty() || other.only_for.empty()) return entry.only_for.clear();
  entry.only_for.insert(other.only_for.begin(), other.only_for.end());
}

}  // namespace picket::platform
