#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "platform/images/options.h"
#include "platform/images/shelf.h"

namespace picket::platform {

struct ImageWish {
  ImageName name;
  PullPolicy policy = PullPolicy::kDefault;
  PullRights rights;

  auto operator<=>(const ImageWish&) const = default;
};

struct ListedImage {
  ImageEntry entry;
  bool in_use = false;
};

// A node's images: who may have which, and when a registry is asked. Any thread but a loop's may call, since
// calls wait for disks and registries.
class ImageStore : public std::enable_shared_from_this<ImageStore> {
 public:
  // Fails only for a directory that was named and cannot be used.
  static Result<std::shared_ptr<ImageStore>> open(const ImageOptions& options, const std::string& data_dir);
  ImageStore(ImageOptions options, const std::string& directory, const std::string& pods);

  // Why this node runs no images. Empty if it does. This call does not wait.
  [[nodiscard]] const std::string& lack() const { return lack_; }

  // For a pod. A fault starts with Kubernetes' word for it.
  Result<HeldImage> obtain(const ImageWish& wish, Errand& errand);
  Result<HeldImage> hold(const ImageDigest& digest) { return shelf_.hold(digest); }

  // An admin's, so what they bring is open to every pod. `name` may be empty, for those in the archive.
  Result<std::vector<ListedImage>> import(const std::string& file, const ImageName& name, Errand& errand);
  Result<std::vector<ListedImage>> pull(const ImageName& name, Errand& errand);
  Result<std::vector<ListedImage>> list() const;
  Result<> remove(const ImageName& name);

 private:
  class Turn;
  struct LookUp {
    std::optional<Duration> timeout;
    bool answered = false;
  };

  [[nodiscard]] Result<> check_usable() const;
  [[nodiscard]] std::vector<ListedImage> listing_of(const std::vector<ImageEntry>& entries) const;
  std::optional<HeldImage> find(const ImageReference& image, const ImageOwner& owner, bool only_imported);
  Result<HeldImage> fetch(const ImageReference& image, const PullRights* rights, LookUp& look_up,
                          Errand& errand);
  Result<HeldImage> fetch_with(const ImageReference& image, const RegistryAccess& access,
                               const ImageOwner& owner, LookUp& look_up, Errand& errand);
  void keep_tidy(std::vector<std::string> leftovers = {});

  const ImageOptions options_;
  std::string lack_;
  Fd lock_;
  ImageShelf shelf_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::set<ImageName> pulling_;
  bool tidying_ = false;
};

}  // namespace picket::platform
