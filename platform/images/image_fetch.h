#pragma once

#include <optional>
#include <string>

#include "platform/images/image_cache.h"
#include "platform/images/image_choice.h"
#include "platform/images/options.h"

namespace picket::platform {

// One attempt to get one name's image: from this node, from a peer or from the registry, as the pull policy
// and the namespace's rights allow. Every call blocks.
class ImageFetch {
 public:
  struct Context {
    ImageCache& cache;
    const ImageOptions& options;
    ImagePeers* peers;  // Null on a node that has none.
    PullProgress& pull_progress;
  };

  // With no `rights`, the fetch is for an admin.
  ImageFetch(Context context, ImageReference image, PullPolicy policy, const PullCredentials* rights);
  ImageFetch(const ImageFetch&) = delete;
  ~ImageFetch() { announce(PullStage::kNone); }

  // The node's own image, if no other needs to be looked for.
  std::optional<HeldImage> find_current();
  // Call after find_current(). A fault starts with Kubernetes' reason, such as ErrImagePull.
  Result<HeldImage> bring_for_pod();
  // Copies a peer's import if there is one, and otherwise pulls. Returns the name's entry.
  Result<ImageEntry> bring_for_admin();

 private:
  [[nodiscard]] bool may_ask_registry() const;
  [[nodiscard]] bool needs_registry() const { return policy_ == PullPolicy::kAlways && may_ask_registry(); }
  [[nodiscard]] bool checks_tag() const;
  [[nodiscard]] std::optional<ImageEntry> newer_on_peers(bool imported) const;
  [[nodiscard]] std::string hints() const;
  void ask_peers();
  void announce(PullStage stage);
  std::optional<HeldImage> find_own(bool only_imported);

  Result<HeldImage> copy(ImageEntry entry);
  Result<HeldImage> copy_blobs(const ImageEntry& entry);
  Result<HeldImage> copy_import(const ImageEntry& entry);
  Result<HeldImage> fall_back(const Error& fault);
  Result<> wait_for_other_pulls();

  Result<HeldImage> pull();
  Result<HeldImage> pull_with(const RegistryAccess& access, const ImageOwner& owner);
  Result<HeldImage> download_once(ImagePuller& puller, const RegistryAccess& access, ImageEntry& entry);

  const Context context_;
  const ImageReference image_;
  const PullPolicy policy_;
  const PullCredentials* const rights_;
  const ImageOwner owner_;
  const Architecture architecture_;
  const ImageChoice choice_{image_, architecture_, owner_};
  PeerImages peers_;  // As the leader last told them.
  PullStage stage_ = PullStage::kNone;
  std::optional<Duration> look_up_timeout_;
  bool registry_answered_ = false;
  std::string copy_fault_;
};

}  // namespace picket::platform
