#include "platform/images/partial_copy.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/log.h"
#include "platform/images/image_layout.h"
#include "platform/linux/host.h"
#include "platform/linux/remove_tree.h"
#include "platform/state/owned_directories.h"

namespace picket::platform {
namespace {

constexpr const char* kPartialBlobs = "/partial";
constexpr std::chrono::hours kPartialCopyLife{1};

Result<Fd> lock_partial_copy(const std::string& path) {
  Fd lock = PICKET_TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  struct stat status{};
  if (flock(lock.get(), LOCK_EX | LOCK_NB) < 0 || fstat(lock.get(), &status) < 0 || status.st_nlink == 0)
    return fail(Error{"another copy of the image is under way", EBUSY});
  return lock;
}

}  // namespace

// Two images may share the shortened name, which is harmless since each blob is named by its own digest.
Result<PartialCopy> PartialCopy::open(const std::string& images, const ImageDigest& image) {
  std::string path = fmt::format("{}/{}{}", images, kImageWorkPrefix, blob_file_name(image).substr(0, 16));
  PICKET_TRY(make_directory(images, 0700));
  PICKET_TRY(make_directory(path, 0700));
  Fd lock = PICKET_TRY(lock_partial_copy(path));
  PICKET_TRY(make_directory(path + kPartialBlobs, 0700));
  return PartialCopy(std::move(path), std::move(lock));
}

std::string PartialCopy::blob_directory() const { return path_ + kPartialBlobs; }

void PartialCopy::discard() {
  if (const Result<> removed = remove_tree(path_); !removed) log::warning("{}", removed.error().message);
}

bool is_partial_copy(const std::string& path) { return exists(path + kPartialBlobs); }

void expire_partial_copy(const std::string& path, bool at_once) {
  struct stat status{};
  if (stat((path + kPartialBlobs).c_str(), &status) < 0) return;
  const WallTime changed_at{std::chrono::seconds(status.st_mtime)};
  if (!at_once && std::chrono::abs(wall_time() - changed_at) < kPartialCopyLife) return;
  if (const Result<Fd> lock = lock_partial_copy(path)) std::ignore = remove_tree(path);
}

}  // namespace picket::platform
