#pragma once

#include <cstdint>

#include "base/byte_count.h"
#include "platform/spec/image.h"

// What nodes tell each other to share an image.
namespace picket::platform {

using Architecture = Name<struct ArchitectureTag>;  // As Kubernetes spells it: amd64, arm64, arm.

// A part of an image's manifest, configuration or layer.
struct BlobRange {
  ImageDigest image;
  ImageDigest blob;
  ByteCount offset;
  ByteCount size;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.image);
    visit.internal(2, self.blob);
    visit.internal(3, self.offset);
    visit.internal(4, self.size);
  }
};

// How far a node is with a pull from a registry. The nodes that want one image take turns to download it.
enum class PullStage : std::uint8_t { kNone, kLookingUp, kWaiting, kDownloading };

}  // namespace picket::platform
