#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "platform/images/image_cache.h"
#include "platform/images/image_peers.h"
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

// A node's images, for its pods, admins and peers. Calls
// block on disks and the network, so any thread but an event loop's may make them.
class ImageStore : public std::enable_shared_from_this<ImageStore> {
 public:
  // Fails only for a directory that was named and cannot be used.
  static Result<std::shared_ptr<ImageStore>> open(const ImageOptions& options, const std::string& data_dir);
  ImageStore(ImageOptions options, const std::string& directory, const std::string& pods);

  // Call before any image is asked for. The peers are told of every later change to the returned entries.
  std::vector<ImageEntry> share_with(std::shared_ptr<ImagePeers> peers);

  // Why this node cannot run images. Empty if it can. Does not block.
  [[nodiscard]] const std::string& lack() const { return unavailable_reason_; }

  // Finds or pulls an image for a pod. A fault starts with Kubernetes' reason, such as ErrImagePull.
  Result<HeldImage> obtain(const ImageRequest& image_request, PullProgress& pull_progress);
  Result<HeldImage> hold(const ImageDigest& digest) { return cache_.hold(digest); }
  Result<> pin(const std::string& path, const HeldImage& image) { return cache_.pin(path, image); }
  // For a peer. Passes as much of the range as there is to `sink`, in pieces.
  Result<> read_blob(const BlobRange& range, const BlobSource::Sink& sink) const;

  // These two are for admins, so any pod may use the resulting images. An empty `name` keeps the names in the
  // archive.
  Result<std::vector<ListedImage>> import(const std::string& file, const ImageName& name,
                                          PullProgress& pull_progress);
  Result<std::vector<ListedImage>> pull(const ImageName& name, PullProgress& pull_progress);
  Result<std::vector<ListedImage>> list() const;
  // Takes the name away. The files go with the next collect().
  Result<> remove(const ImageName& name);
  void collect();

 private:
  class PullSlot;

  [[nodiscard]] Result<> check_usable() const;
  [[nodiscard]] std::vector<ListedImage> listing_of(const std::vector<ImageEntry>& entries) const;
  Result<> name_imports(std::vector<ImageEntry>& entries);
  void start_garbage_collection(std::vector<std::string> leftovers = {});

  const ImageOptions options_;
  std::string unavailable_reason_;
  Fd lock_;
  ImageCache cache_;
  std::shared_ptr<ImagePeers> peers_;  // Null on a node that has none.
  std::mutex mutex_;
  std::condition_variable slot_freed_;
  std::set<ImageName> pulling_;
  bool collecting_ = false;
};

}  // namespace picket::platform
