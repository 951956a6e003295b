#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "platform/images/image_cache.h"
#include "platform/images/options.h"

namespace picket::platform {

struct ImageRequest {
  ImageName name;
  PullPolicy policy = PullPolicy::kDefault;
  PullCredentials rights;

  auto operator<=>(const ImageRequest&) const = default;
};

struct ListedImage {
  ImageEntry entry;
  bool in_use = false;
};

// A node's images: pull policies, which namespace may use which image, and when to ask a registry. Calls
// block on disks and registries, so any thread but an event loop's may make them.
class ImageStore : public std::enable_shared_from_this<ImageStore> {
 public:
  // Fails only for a directory that was named and cannot be used.
  static Result<std::shared_ptr<ImageStore>> open(const ImageOptions& options, const std::string& data_dir);
  ImageStore(ImageOptions options, const std::string& directory, const std::string& pods);

  // Why this node cannot run images. Empty if it can. Does not block.
  [[nodiscard]] const std::string& lack() const { return unavailable_reason_; }

  // Finds or pulls an image for a pod. A fault starts with Kubernetes' reason, such as ErrImagePull.
  Result<HeldImage> obtain(const ImageRequest& image_request, PullProgress& pull_progress);
  Result<HeldImage> hold(const ImageDigest& digest) { return cache_.hold(digest); }

  // These two are for admins, so any pod may use the resulting images. An empty `name` keeps the names in the
  // archive.
  Result<std::vector<ListedImage>> import(const std::string& file, const ImageName& name,
                                          PullProgress& pull_progress);
  Result<std::vector<ListedImage>> pull(const ImageName& name, PullProgress& pull_progress);
  Result<std::vector<ListedImage>> list() const;
  Result<> remove(const ImageName& name);

 private:
  class PullSlot;
  struct LookUp {
    std::optional<Duration> timeout;
    bool answered = false;
  };

  [[nodiscard]] Result<> check_usable() const;
  [[nodiscard]] std::vector<ListedImage> listing_of(const std::vector<ImageEntry>& entries) const;
  std::optional<HeldImage> find(const ImageReference& image, const ImageOwner& owner, bool only_imported);
  Result<HeldImage> fetch(const ImageReference& image, const PullCredentials* rights, LookUp& look_up,
                          PullProgress& pull_progress);
  Result<HeldImage> fetch_with(const ImageReference& image, const RegistryAccess& access,
                               const ImageOwner& owner, LookUp& look_up, PullProgress& pull_progress);
  void start_garbage_collection(std::vector<std::string> leftovers = {});

  const ImageOptions options_;
  std::string unavailable_reason_;
  Fd lock_;
  ImageCache cache_;
  std::mutex mutex_;
  std::condition_variable slot_freed_;
  std::set<ImageName> pulling_;
  bool collecting_ = false;
};

}  // namespace picket::platform
