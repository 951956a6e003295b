#include "agent/http/unix_socket.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace picket::agent {
namespace {

// Makes a socket, and keeps it only if `use` succeeds with it.
Result<int> with_socket(const std::string& path, std::string_view action, const auto& use) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    return fail(fmt::format("{} {}: a socket's path has a limit of {} bytes", action, path,
                            sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd >= 0 && use(fd, reinterpret_cast<const sockaddr*>(&address))) return fd;
  const int code = errno;
  if (fd >= 0) close(fd);
  return fail(Error::from_errno(fmt::format("{} {}", action, path), code));
}

Result<> make_parents(const std::string& path) {
  for (std::size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string parent = path.substr(0, end);
    if (mkdir(parent.c_str(), 0755) == 0) {
      chmod(parent.c_str(), 0755);  // Whatever the umask.
    } else if (const int code = errno; code != EEXIST) {
      return fail(
          Error::from_errno(fmt::format("cannot make {} for the socket (see --socket)", parent), code));
    }
  }
  return {};
}

Result<> remove_leftover(const std::string& path) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return {};
  if (!S_ISSOCK(file.st_mode)) return fail(fmt::format("{} exists and is not a socket", path));
  const Result<int> peer = connect_unix(path, 1);
  if (peer) close(*peer);
  if (peer || peer.error().code == EAGAIN) return fail(fmt::format("another agent already serves {}", path));
  if (peer.error().code == ECONNREFUSED) unlink(path.c_str());
  return {};
}

}  // namespace

Result<int> connect_unix(const std::string& path, int timeout_seconds) {
  return with_socket(path, "cannot reach an agent at", [&](int fd, const sockaddr* address) {
    const timeval timeout{.tv_sec = timeout_seconds};
    return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
           connect(fd, address, sizeof(sockaddr_un)) == 0;
  });
}

Result<int> listen_unix(const std::string& path) {
  PICKET_TRY(make_parents(path));
  PICKET_TRY(remove_leftover(path));
  return with_socket(path, "cannot listen on", [&](int fd, const sockaddr* address) {
    return bind(fd, address, sizeof(sockaddr_un)) == 0 && listen(fd, SOMAXCONN) == 0 &&
           chmod(path.c_str(), 0666) == 0;
  });
}

}  // namespace picket::agent
