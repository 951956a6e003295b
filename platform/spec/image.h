#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/id.h"

// The image that a container runs in.
namespace picket::platform {

using ImageName = Name<struct ImageNameTag>;
using ImageDigest = Name<struct ImageDigestTag>;  // "sha256:HEX", of the image's manifest.

// The `config` section of an image's configuration, unprocessed.
struct ImageConfig {
  std::vector<std::string> entrypoint;
  std::vector<std::string> command;
  std::vector<std::string> env;  // K=V.
  std::string user;              // USER or USER:GROUP, each a name or a number. Empty for root.
  std::string working_dir;
  std::string stop_signal;  // A name or a number. Empty for SIGTERM.
  std::vector<std::string> volumes;

  bool operator==(const ImageConfig&) const = default;
};

enum class PullPolicy : std::uint8_t { kDefault, kAlways, kIfNotPresent, kNever };

using ImageOwner = Name<struct ImageOwnerTag>;  // A namespace.

// What a pod's images are pulled with.
struct PullCredentials {
  ImageOwner owner;
  std::vector<std::string> logins;    // Each is the text of an auth.json, and is tried in turn.
  std::vector<std::string> unusable;  // The imagePullSecrets that hold no credentials.

  auto operator<=>(const PullCredentials&) const = default;
};

struct ImageSpec {
  ImageName name;  // As the manifest has it. The rest is filled in before the pod's monitor is launched.
  ImageDigest digest;
  std::string root;  // The unpacked, read-only files. They may be accessible only to root.
  ImageConfig config;
  PullPolicy policy = PullPolicy::kDefault;

  bool operator==(const ImageSpec&) const = default;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name);
    visit.internal(2, self.digest);
    visit.internal(3, self.root);
    visit.internal(4, self.config.entrypoint);
    visit.internal(5, self.config.command);
    visit.internal(6, self.config.env);
    visit.internal(7, self.config.user);
    visit.internal(8, self.config.working_dir);
    visit.internal(9, self.config.stop_signal);
    visit.internal(10, self.config.volumes);
  }
};

}  // namespace picket::platform
