#pragma once

#include <string>

#include "platform/linux/file.h"
#include "platform/spec/image.h"

namespace picket::platform {

// The directory in which an image's blobs arrive from peers. It outlasts a failed copy and the agent, so that
// the next attempt goes on from there.
class PartialCopy {
 public:
  // Fails with EBUSY while another PartialCopy of the image exists.
  static Result<PartialCopy> open(const std::string& images, const ImageDigest& image);

  [[nodiscard]] std::string blob_directory() const;
  void discard();

 private:
  PartialCopy(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Fd lock_;
};

bool is_partial_copy(const std::string& path);
// Removes the directory unless it is open. Without `at_once`, only if no blob has begun or ended in an hour.
void expire_partial_copy(const std::string& path, bool at_once);

}  // namespace picket::platform
