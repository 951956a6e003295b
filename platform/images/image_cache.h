#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/images/image_puller.h"

namespace picket::platform {

inline constexpr Duration kNoMinAge{0};

// Keeps an image from being removed while any copy of this object exists.
struct HeldImage {
  ImageDigest digest;
  std::string root;
  ImageConfig config;
  Architecture architecture;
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
//   sha256-HEX/layout/       its blobs, for peers
//   work-HEX/                on its way in or out
class ImageCache {
 public:
  ImageCache(std::string directory, std::string pods);

  // Returns the staging directories that an earlier agent left, for the caller to remove.
  Result<std::vector<std::string>> load();
  // `listener` gets the entries whenever they have changed. It must neither block nor call the cache.
  void on_change(std::function<void(const std::vector<ImageEntry>&)> listener);
  [[nodiscard]] const std::string& directory() const { return directory_; }
  // An unused path for a staging directory.
  Result<std::string> new_staging_path() const;

  [[nodiscard]] std::vector<ImageEntry> entries() const;
  [[nodiscard]] std::set<ImageDigest> in_use() const;
  Result<HeldImage> hold(const ImageDigest& digest);
  // Makes the link that image_pin() names.
  Result<> pin(const std::string& path, const HeldImage& image);

  // The digests may come from a peer.
  [[nodiscard]] Result<Fd> open_blob(const ImageDigest& image, const ImageDigest& blob) const;
  // Makes `path` a hard link to the blob, if any image has it.
  void link_blob(const ImageDigest& blob, const std::string& path) const;

  Result<HeldImage> add(const UnpackedImage& image);
  // Adds names for images that are held. Each replaces the entry with the same name and origin, unless that
  // was named later or is an import for another architecture.
  Result<> name(const std::vector<ImageEntry>& named);
  // Fails with ENOENT, or with EBUSY for one that is in use.
  Result<> remove(const ImageName& name);
  // Garbage collection. Removes images that have neither a name nor a user. Then, while the disk is low,
  // removes pulled images that no pod has asked for within `min_age`, the least recently used first.
  // Partial copies go once they are old, or the disk is low.
  void collect(Duration min_age);
  // Whether a later collect() may find anything to remove.
  [[nodiscard]] bool has_collectable() const;

 private:
  [[nodiscard]] std::string path_of(const ImageDigest& digest) const;
  [[nodiscard]] std::string layout_of(const ImageDigest& digest) const;
  [[nodiscard]] std::vector<std::string> work_directories() const;
  void describe(ImageEntry& entry) const;
  void forget_missing_pins() const;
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
  // By path. The pods' directories are searched once, when the pins are first needed. A pin goes without
  // notice.
  mutable std::optional<std::map<std::string, ImageDigest>> pins_;
  mutable std::size_t pins_at_last_check_ = 0;
  std::function<void(const std::vector<ImageEntry>&)> on_change_;
};

}  // namespace picket::platform
