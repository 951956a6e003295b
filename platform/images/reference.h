#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "platform/spec/image.h"

namespace picket::platform {

using Registry = Name<struct RegistryTag>;  // HOST or HOST:PORT.

// An image's name with Docker's defaults filled in: busybox is docker.io/library/busybox:latest.
struct ImageReference {
  Registry registry;
  std::string path;
  std::string tag;  // Either this or the digest is set.
  ImageDigest digest;

  // No name that parses can be mistaken for a flag, a file or one of skopeo's transports.
  static Result<ImageReference> parse(std::string_view text);

  [[nodiscard]] std::string repository() const { return registry.text + '/' + path; }
  [[nodiscard]] ImageName name() const;
};

Result<Registry> parse_registry(std::string_view text);
// A digest that parses is safe as a file name.
Result<ImageDigest> parse_digest(std::string_view text);

}  // namespace picket::platform
