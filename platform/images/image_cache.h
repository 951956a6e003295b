#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/images/image_puller.h"

namespace picket::platform {

// Keeps an image from being removed while any copy of this object exists.
struct HeldImage {
  ImageDigest digest;
  std::string root;
  ImageConfig config;
  std::shared_ptr<const ImageDigest> hold;
  std::string warning;  // For the pod, if a newer image may exist.
};

// A link in a pod's directory to a digest, which keeps that image for the pod across restarts of the agent.
std::string image_pin(const std::string& pod_directory, std::size_t container);

// The whole images on the disk, and their names. Any thread may call, and may wait on the disk.
//
//   catalog.json             the names, replaced in one rename
//   sha256-HEX/rootfs        an image, which appears and goes by one rename
//   sha256-HEX/config.json
//   work-HEX/                on its way in or out
class ImageCache {
 public:
  ImageCache(std::string directory, std::string pods);

  // Returns the staging directories that an earlier agent left, for the caller to remove.
  Result<std::vector<std::string>> load();
  // An unused path for a staging directory.
  Result<std::string> new_staging_path() const;

  [[nodiscard]] std::vector<ImageEntry> entries() const;
  [[nodiscard]] std::set<ImageDigest> in_use() const;
  Result<HeldImage> hold(const ImageDigest& digest);

  Result<HeldImage> add(const UnpackedImage& image);
  // Adds names for images that are held. Each replaces any entry with the same name and origin.
  Result<> name(const std::vector<ImageEntry>& named);
  // Fails with ENOENT, or with EBUSY for one that is in use.
  Result<> remove(const ImageName& name);
  // Garbage collection. Removes images that have neither a name nor a user. Then, while the disk is low,
  // removes pulled images that no pod has asked for within `min_age`, the least recently used first.
  void collect(Duration min_age);

 private:
  [[nodiscard]] std::string path_of(const ImageDigest& digest) const;
  [[nodiscard]] std::set<ImageDigest> find_users() const;
  [[nodiscard]] bool is_low() const;
  Result<HeldImage> take_hold(const ImageDigest& digest);
  Result<> save(std::vector<ImageEntry> entries);
  std::optional<std::string> detach_one_unused(Duration min_age);

  const std::string directory_;
  const std::string pods_;
  mutable std::mutex mutex_;
  std::vector<ImageEntry> entries_;
  struct Use {
    std::weak_ptr<const ImageDigest> hold;
    Instant last;
  };
  std::map<ImageDigest, Use> uses_;
};

}  // namespace picket::platform
