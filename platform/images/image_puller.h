#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "platform/images/formats.h"
#include "platform/images/pull_progress.h"
#include "platform/images/registry_auth.h"
#include "platform/linux/external_tool.h"

namespace picket::platform {

struct UnpackedImage {
  ImageDigest digest;
  Bytes size;
  std::string directory;  // Holds rootfs/, config.json and layout/, synced to the disk.
};

// Pulls images from a registry or extracts them from an archive, and unpacks them in a staging directory that
// no pod can see. The directory is removed with this object. Every call blocks on external programs.
class ImagePuller {
 public:
  // `on_tick` is called while a program runs.
  ImagePuller(std::string directory, PullProgress& pull_progress, std::function<void()> on_tick);
  ImagePuller(const ImagePuller&) = delete;
  ~ImagePuller();

  // The digest that the registry has for this name now.
  Result<ImageDigest> look_up(const ImageReference& image, const RegistryAccess& access,
                              std::optional<Duration> timeout);
  Result<UnpackedImage> pull(const ImageReference& image, const ImageDigest& digest,
                             const RegistryAccess& access);

  Result<std::vector<ArchivedImage>> open_archive(const std::string& file);
  Result<UnpackedImage> extract(const ArchivedImage& image);

  // For blobs that came from a peer. They stay where they are.
  Result<UnpackedImage> unpack_blobs(const std::string& blob_directory, const ImageDigest& manifest,
                                     const std::string& activity);

 private:
  enum class ProgressCheck : std::uint8_t { kUnseen, kShown, kMustAdvance };

  Result<std::string> run(const std::string& activity, ProgressCheck pace, ToolCall call);
  Result<std::string> ask_registry(const ImageReference& image, const RegistryAccess& access,
                                   std::vector<std::string> words);
  Result<ImageDigest> ask_for_digest(const ImageReference& image, const RegistryAccess& access);
  Result<> take_in(const std::string& file);
  [[nodiscard]] std::string layout() const;
  Result<UnpackedImage> unpack(const std::string& activity);

  const std::string directory_;
  PullProgress& pull_progress_;
  const std::function<void()> on_tick_;
  std::string transport_;  // Of the archive.
  std::optional<Instant> deadline_;
  int unpacked_ = 0;
  bool filling_ = false;  // Set once it downloads or unpacks. A lookup needs no disk space.
};

}  // namespace picket::platform
