#pragma once

#include <functional>
#include <string>

#include "platform/images/image_peers.h"

namespace picket::platform {

// Sizes each request so that it takes little longer than the link's round trip. One request is in flight at a
// time, so that bounds how long the mesh's other frames queue behind an image on a slow link.
class RequestPacer {
 public:
  [[nodiscard]] ByteCount size() const { return size_; }
  void note(ByteCount received, Duration took);

 private:
  ByteCount size_ = kibibytes(4);
  std::optional<Duration> quickest_;
};

// Brings an image's blobs from peers into a directory, and checks each against its digest. What the directory
// already holds is checked and kept, whichever peer it came from. Calls block on the disk and the network.
class BlobDownload {
 public:
  struct Hooks {
    // Links a blob of another image on this node to the path, if there is one.
    std::function<void(const ImageDigest&, const std::string&)> link_local;
    // Called before each request, with the bytes that are here and their final number. A fault ends the call.
    std::function<Result<>(ByteCount, ByteCount)> on_progress;
  };

  BlobDownload(std::string directory, Hooks hooks)
      : directory_(std::move(directory)), hooks_(std::move(hooks)) {}

  // Fails with EBADMSG if the source's copy is damaged.
  Result<> complete(const ImageEntry& image, BlobSource& source);
  // From every source so far.
  [[nodiscard]] ByteCount received() const { return received_; }

 private:
  struct Transfer;

  Result<> bring(Transfer& transfer, const Blob& blob);
  Result<bool> fill(Transfer& transfer, const Blob& blob, const std::string& path);

  const std::string directory_;
  const Hooks hooks_;
  ByteCount received_;
};

}  // namespace picket::platform
