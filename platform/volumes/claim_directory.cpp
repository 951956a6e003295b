#include "platform/volumes/claim_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "platform/linux/file.h"
#include "platform/linux/remove_tree.h"
#include "platform/volumes/disk_usage.h"
#include "platform/volumes/host_path.h"

namespace picket::platform {
namespace {

// Beside the directory, where no pod can reach. It is empty at first, and then holds the allowance.
std::string overfull_mark_of(const std::string& directory) { return directory + ".overfull"; }

std::optional<std::int64_t> marked_allowance(const std::string& directory) {
  return parse_integer<std::int64_t>(read_file(overfull_mark_of(directory)).value_or(""));
}

std::string parent_directory_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

Result<> sync_parent_of(const std::string& path) {
  const Fd parent = PICKET_TRY(open_file(parent_directory_of(path), O_RDONLY | O_DIRECTORY));
  if (fsync(parent.get()) < 0) return fail(Error::from_errno("syncing " + parent_directory_of(path)));
  return {};
}

// Any user may write to the directory, but its parent lets only the agent's mounts reach it.
Result<> provision_directory(const HostPath& host) {
  if (exists(host.path)) return {};
  if (!host.create) {
    return fail(fmt::format(
        "its directory, {}, is missing. Mount its disk or restore it; to start with no data, create it",
        host.path));
  }
  const std::string parent = parent_directory_of(host.path);
  PICKET_TRY(make_directory(parent, 0700));
  PICKET_TRY(make_directory(host.path, 0777));
  PICKET_TRY(sync_parent_of(host.path));
  return sync_parent_of(parent);
}

// By descriptor, since a running pod may swap any entry for a link. The top comes last, so that a walk that
// is cut short is made again.
Result<> give_to_group(const Fd& entry, GroupId group, dev_t device, std::size_t depth) {
  struct stat status{};
  if (fstat(entry.get(), &status) < 0) return fail(Error::from_errno("reading a file's owner"));
  const bool is_directory = S_ISDIR(status.st_mode);
  if ((!is_directory && !S_ISREG(status.st_mode)) || (depth > 0 && status.st_dev != device)) return {};
  const mode_t wanted = is_directory ? S_ISGID | 0770 : 0660;
  if (depth == 0 && status.st_gid == group.value && (status.st_mode & wanted) == wanted) return {};
  const std::string itself = fmt::format("/proc/self/fd/{}", entry.get());
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      is_directory && depth < DiskUsage::kMaxDepth ? opendir(itself.c_str()) : nullptr, closedir);
  while (const dirent* each = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = each->d_name;
    if (name == "." || name == "..") continue;
    if (const Fd child(openat(entry.get(), each->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC)); child)
      PICKET_TRY(give_to_group(child, group, status.st_dev, depth + 1));
  }
  // A file that changes group must not keep a set-group-ID bit.
  const mode_t kept = status.st_mode & (is_directory ? 07777U : 01777U);
  if (chown(itself.c_str(), static_cast<uid_t>(-1), group.value) < 0 ||
      chmod(itself.c_str(), kept | wanted) < 0)
    return fail(Error::from_errno("giving its files to the pod's fsGroup"));
  return {};
}

Result<> check_overfull(const VolumeSpec& volume, std::vector<std::string>& warnings) {
  constexpr int kEntriesAtOnce = 10'000;
  const std::string& directory = volume.host.path;
  const std::string mark = overfull_mark_of(directory);
  if (!volume.claim.size || !exists(mark)) return {};
  DiskUsage usage(directory);
  while (!usage.advance(kEntriesAtOnce)) continue;
  const Bytes used = usage.so_far();
  if (used <= volume.claim.size && !usage.is_too_deep()) {
    unlink(mark.c_str());
    return {};
  }
  const std::string over = fmt::format("claim \"{}\" holds {}, over its size of {}", volume.claim.name,
                                       disk_size_text(used), disk_size_text(volume.claim.size));
  const std::optional<std::int64_t> allowed = marked_allowance(directory);
  if (allowed && used.value > *allowed) {
    return fail(
        fmt::format("{}, and has gone on growing. Raise its size, mount it readOnly, or delete files in {}",
                    over, directory));
  }
  warnings.push_back(over + ": the pod may delete files, and is stopped if it adds to them");
  return allowed ? Result<>() : write_setting(mark, std::to_string(used.value));
}

}  // namespace

Result<> prepare_claim(const VolumeSpec& volume, std::vector<std::string>& warnings) {
  PICKET_TRY(volume.claim.provisioned ? provision_directory(volume.host) : check_host_path(volume.host));
  if (volume.group && volume.claim.takes_group) {
    const Result<> given =
        give_to_group(PICKET_TRY(open_file(volume.host.path, O_PATH)), *volume.group, 0, 0);
    if (!given) warnings.push_back(fmt::format("claim \"{}\": {}", volume.claim.name, given.error().message));
  }
  return check_overfull(volume, warnings);
}

void mark_overfull(const std::string& directory) {
  std::ignore = open_file(overfull_mark_of(directory), O_WRONLY | O_CREAT);
}

Bytes allowance_in(const std::string& directory, Bytes size) {
  return std::max(size, Bytes(marked_allowance(directory).value_or(0)));
}

Result<> wipe_claim_directory(const std::string& directory, bool was_made) {
  const std::filesystem::path path = directory;
  if (!path.is_absolute() || !path.filename().native().starts_with("pvc-"))
    return fail(fmt::format("{} is no directory of a claim", printable(directory)));
  if (!exists(path.parent_path())) {
    if (!was_made) return {};
    return fail(fmt::format("{} is missing, as if its disk were not mounted", path.parent_path().native()));
  }
  // What an admin has moved elsewhere is not picket's to delete.
  const bool is_link = !read_link(directory).empty();
  if (is_link) unlink(directory.c_str());
  if (!is_link) PICKET_TRY(remove_tree(directory));
  unlink(overfull_mark_of(directory).c_str());
  return sync_parent_of(directory);
}

}  // namespace picket::platform
