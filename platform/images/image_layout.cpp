#include "platform/images/image_layout.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "platform/linux/file.h"

namespace picket::platform {
namespace {

constexpr std::uintmax_t kReservedPercent = 5;
constexpr std::uintmax_t kReservedMax = std::uintmax_t{512} << 20;

Result<> write_layout_file(const std::string& path, std::string_view text) {
  const Fd file = PICKET_TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
  errno = ENOSPC;  // A short write sets none.
  if (write(file.get(), text.data(), text.size()) != std::ssize(text)) return fail(Error::from_errno(path));
  return {};
}

}  // namespace

std::string blob_file_name(const ImageDigest& blob) { return blob.text.substr(blob.text.find(':') + 1); }

std::string blob_in_layout(const std::string& layout, const ImageDigest& blob) {
  return fmt::format("{}/blobs/sha256/{}", layout, blob_file_name(blob));
}

Result<ImageDigest> manifest_in_layout(const std::string& layout) {
  const std::vector<ArchivedImage> images =
      PICKET_TRY(read_file(layout + "/index.json").and_then(images_in_oci_index));
  if (images.size() != 1 || images.front().digest.empty()) return fail(layout + " does not hold one image");
  return images.front().digest;
}

Result<> link_layout(const std::string& layout, const std::string& blob_directory,
                     const ImageDigest& manifest) {
  for (const char* folder : {"", "/blobs", "/blobs/sha256"})
    PICKET_TRY(make_directory(layout + folder, 0700));
  const auto source_of = [&](const ImageDigest& blob) { return blob_directory + '/' + blob_file_name(blob); };
  const std::string text = PICKET_TRY(read_file(source_of(manifest)));
  const Blob own{manifest, byte_count(text.size())};
  std::vector<Blob> blobs = PICKET_TRY(blobs_in_manifest(text));
  blobs.push_back(own);
  for (const Blob& blob : blobs) {
    const std::string target = blob_in_layout(layout, blob.digest);
    if (link(source_of(blob.digest).c_str(), target.c_str()) < 0 && errno != EEXIST)
      return fail(Error::from_errno(target));
  }
  PICKET_TRY(write_layout_file(layout + "/oci-layout", R"({"imageLayoutVersion":"1.0.0"})"));
  return write_layout_file(layout + "/index.json", encode_oci_index(own));
}

// The database may be on this disk, and a leader that cannot write steps down.
Result<> check_image_room(const std::string& directory) {
  std::error_code fault;
  const std::filesystem::space_info disk = std::filesystem::space(directory, fault);
  const std::uintmax_t reserved = std::min(disk.capacity / 100 * kReservedPercent, kReservedMax);
  if (fault || disk.available >= reserved) return {};
  return fail(Error{
      fmt::format("it does not fit on the node's disk, of which images leave {} MiB free", reserved >> 20),
      ENOSPC});
}

}  // namespace picket::platform
