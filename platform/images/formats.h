#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/spec/image_blob.h"
#include "platform/spec/pod.h"

// The JSON files that come with images, and the store's own.
namespace picket::platform {

// One name in the store. A name may have one pulled entry, and one imported entry for each architecture.
struct ImageEntry {
  ImageName name;  // In full.
  ImageDigest digest;
  Bytes size;  // Unpacked.
  bool imported = false;
  // The namespaces that pulled the image with a Secret. Empty if any may use it.
  std::set<ImageOwner> only_for;
  // The digest of the multi-platform index in the image's archive, if there was one.
  ImageDigest index_digest;
  // When the name got this content, on whichever node that first was. It orders the contents of one name.
  WallTime named_at;
  // These two are read from the image's directory.
  Architecture architecture;
  ImageDigest manifest;  // Of the kept layers. Empty for an image from a release that kept none.

  bool operator==(const ImageEntry&) const = default;
};

struct Blob {
  ImageDigest digest;
  ByteCount size;
};

struct ArchivedImage {
  std::string selector;            // The suffix that selects this image in skopeo's name for the archive.
  std::vector<std::string> names;  // As the archive has them.
  ImageDigest digest;              // Empty if the archive gives none.
};

Result<std::vector<ImageEntry>> decode_catalog(std::string_view text);
std::string encode_catalog(const std::vector<ImageEntry>& entries);

Result<ImageConfig> decode_image_config(std::string_view text);
// Empty if the configuration names none.
Result<Architecture> architecture_in(std::string_view config);
// The configuration, and then the layers.
Result<std::vector<Blob>> blobs_in_manifest(std::string_view manifest);
// An index.json that labels this manifest "image".
std::string encode_oci_index(const Blob& manifest);
// From the manifest.json of `docker save` with the index.json beside it, and from an OCI index.json.
Result<std::vector<ArchivedImage>> images_in_docker_manifest(std::string_view text,
                                                             const std::optional<std::string>& index);
Result<std::vector<ArchivedImage>> images_in_oci_index(std::string_view text);

}  // namespace picket::platform
