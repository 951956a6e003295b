#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "platform/spec/image.h"

namespace picket::platform {

using Registry = Name<struct RegistryTag>;  // HOST or HOST:PORT.

// An image's name, with what Docker leaves unsaid filled in: busybox is docker.io/library/busybox:latest.
struct ImageReference {
  Registry registry;
  std::string path;
  std::string tag;  // Either this or the digest is set.
  ImageDigest digest;

  // Nothing that it lets in can be taken for a flag, a file or one of skopeo's transports.
  static Result<ImageReference> parse(std::string_view text);

  [[nodiscard]] std::string repository() const { return registry.text + '/' + path; }
  [[nodiscard]] ImageName name() const;
};

Result<Registry> parse_registry(std::string_view text);
// It is then safe as a file name.
Result<ImageDigest> parse_digest(std::string_view text);

}  // namespace picket::platform
