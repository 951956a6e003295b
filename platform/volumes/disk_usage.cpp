#include "platform/volumes/disk_usage.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>

namespace picket::platform {
namespace {

std::int64_t bytes_on_disk(const struct stat& status) { return std::int64_t{status.st_blocks} * 512; }

}  // namespace

DiskUsage::DiskUsage(const std::string& directory) {
  struct stat status{};
  if (lstat(directory.c_str(), &status) < 0) return;
  device_ = status.st_dev;
  enter(AT_FDCWD, directory.c_str());
}

void DiskUsage::enter(int parent, const char* name) {
  too_deep_ |= open_.size() == kMaxDepth;
  const int number = too_deep_ ? -1 : openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (number < 0) return;
  if (DIR* directory = fdopendir(number)) {
    open_.emplace_back(directory, closedir);
  } else {
    close(number);
  }
}

bool DiskUsage::advance(int entries) {
  for (; entries > 0 && !open_.empty(); --entries) {
    const dirent* entry = readdir(open_.back().get());
    if (entry == nullptr) {
      open_.pop_back();
      continue;
    }
    const std::string_view name = entry->d_name;
    const int parent = dirfd(open_.back().get());
    struct stat status{};
    if (name == "." || name == ".." || fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        status.st_dev != device_) {
      continue;
    }
    if (S_ISDIR(status.st_mode)) enter(parent, entry->d_name);
    if (S_ISDIR(status.st_mode) || status.st_nlink == 1 || linked_.insert(status.st_ino).second)
      total_.value += bytes_on_disk(status);
  }
  return open_.empty();
}

std::string disk_size_text(Bytes size) {
  if (size.value % (1 << 30) == 0) return fmt::format("{}Gi", size.value >> 30);
  return size.value % (1 << 20) == 0 ? fmt::format("{}Mi", size.value >> 20) : fmt::format("{} bytes", size);
}

Bytes deleted_files_of(const std::vector<Task>& processes) {
  Bytes total;
  std::set<std::pair<dev_t, ino_t>> counted;
  for (const Task& process : processes) {
    std::error_code fault;
    for (std::filesystem::directory_iterator each(proc_path(process.process.pid, "fd"), fault), end;
         !fault && each != end; each.increment(fault)) {
      const char* path = each->path().c_str();
      struct stat status{};
      struct statfs system{};
      // The link is read first, since that waits for no file system. Its mode says how the file was opened.
      if (read_link(path).ends_with(" (deleted)") && lstat(path, &status) == 0 &&
          (status.st_mode & S_IWUSR) != 0 && stat(path, &status) == 0 && status.st_nlink == 0 &&
          statfs(path, &system) == 0 && system.f_type != TMPFS_MAGIC &&
          counted.emplace(status.st_dev, status.st_ino).second) {
        total.value += bytes_on_disk(status);
      }
    }
  }
  return total;
}

}  // namespace picket::platform
