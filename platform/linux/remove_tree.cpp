#include "platform/linux/remove_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/text.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

namespace fs = std::filesystem;

// A pod may leave directories that their owner, unless root, cannot empty as they are.
void unlock(const fs::path& directory) {
  chmod(directory.c_str(), 0700);
  for (const std::string& name : list_subdirectories(directory).value_or(std::vector<std::string>())) {
    unlock(directory / name);
  }
}

// The kernel writes a space as \040, and so on.
std::string unescape_mount(std::string_view field) {
  std::string path;
  for (; !field.empty(); field.remove_prefix(field[0] == '\\' ? std::min<std::size_t>(4, field.size()) : 1)) {
    path += field[0] == '\\' ? static_cast<char>(parse_integer<int>(field.substr(1, 3), 8).value_or('?'))
                             : field[0];
  }
  return path;
}

Result<> detach_mounts_under(const std::string& directory) {
  const std::string mountinfo = PICKET_TRY(read_file("/proc/self/mountinfo"));
  std::vector<std::string> points;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    std::string point = fields.size() > 4 ? unescape_mount(fields[4]) : "";
    if (point.starts_with(directory + "/")) points.push_back(std::move(point));
  }
  // All are made private first, or unmounting a copy of /dev/pts, say, would take the original with it.
  for (const std::string& point : points)
    mount(nullptr, point.c_str(), nullptr, MS_REC | MS_PRIVATE, nullptr);
  for (; !points.empty(); points.pop_back()) {
    if (umount2(points.back().c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) < 0 && errno != EINVAL &&
        errno != ENOENT)
      return fail(Error::from_errno(points.back()).while_doing("unmounting"));
  }
  return {};
}

// Succeeds if it holds only files and empty directories. The kernel removes no mount point.
bool remove_if_shallow(const std::string& path) {
  const int number = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (number < 0) return false;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(fdopendir(number), closedir);
  while (const dirent* entry = directory ? readdir(directory.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..")
      unlinkat(number, entry->d_name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0);
  }
  return rmdir(path.c_str()) == 0;
}

}  // namespace

Result<> remove_tree(const std::string& path) {
  if (remove_if_shallow(path)) return {};
  std::error_code fault;
  const fs::path real = fs::canonical(path, fault);  // As the mount table spells it.
  PICKET_TRY(detach_mounts_under(fault ? path : real.native()));
  fs::remove_all(path, fault);
  if (fault == std::errc::permission_denied && geteuid() != 0) {
    unlock(path);
    fs::remove_all(path, fault);
  }
  if (fault) return fail(Error::from_errno(path, fault.value()));
  return {};
}

}  // namespace picket::platform
