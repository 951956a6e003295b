#include "platform/volumes/host_path.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "platform/linux/file.h"

namespace picket::platform {
namespace {

const char* type_name(mode_t type) {
  if (type == S_IFDIR) return "directory";
  if (type == S_IFREG) return "file";
  if (type == S_IFSOCK) return "socket file";
  return type == S_IFCHR ? "character device" : "block device";
}

}  // namespace

Result<> make_parents(const std::filesystem::path& directory) {
  if (exists(directory)) return {};
  if (directory.has_relative_path()) PICKET_TRY(make_parents(directory.parent_path()));
  return make_directory(directory, 0755);
}

Result<> check_host_path(const HostPath& host) {
  if (host.create && host.type != S_IFREG) PICKET_TRY(make_parents(host.path));
  if (host.create && !exists(host.path)) fchmod(PICKET_TRY(open_file(host.path, O_CREAT)).get(), 0644);
  struct stat status{};
  if (host.type == 0 || (stat(host.path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == host.type))
    return {};
  return fail(fmt::format("hostPath type check failed: {} is not a {}", host.path, type_name(host.type)));
}

}  // namespace picket::platform
