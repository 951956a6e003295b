#include "platform/linux/systemd.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>

#include "base/text.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

std::string take_variable(const char* name) {
  const char* found = std::getenv(name);
  std::string value = found != nullptr ? found : "";
  unsetenv(name);
  return value;
}

std::string notice_text(const Systemd::Notice& notice, bool feeds_watchdog) {
  std::string text = fmt::format("STATUS={}\n", printable(notice.status));
  if (notice.ready) text += "READY=1\n";
  if (notice.stopping) text += "STOPPING=1\n";
  if (feeds_watchdog) text += "WATCHDOG=1\n";
  if (notice.more_time)
    text += fmt::format("EXTEND_TIMEOUT_USEC={}\n", std::chrono::microseconds(*notice.more_time).count());
  return text;
}

}  // namespace

Systemd Systemd::take_from_environment() {
  Systemd systemd;
  systemd.socket_ = take_variable("NOTIFY_SOCKET");
  const std::string watched = take_variable("WATCHDOG_PID");
  const std::int64_t micros = parse_integer<std::int64_t>(take_variable("WATCHDOG_USEC")).value_or(0);
  if (micros > 0 && (watched.empty() || watched == std::to_string(getpid())))
    systemd.watchdog_ = std::chrono::ceil<Duration>(std::chrono::microseconds(micros));
  return systemd;
}

Result<> Systemd::tell(const Notice& notice) const {
  if (!listens()) return {};
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket_.size() > sizeof address.sun_path) return fail("NOTIFY_SOCKET is too long for a socket's path");
  socket_.copy(address.sun_path, socket_.size());
  if (socket_.starts_with('@')) address.sun_path[0] = '\0';
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + socket_.size());
  const std::string text = notice_text(notice, watchdog_.has_value());
  const Fd link(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!link || sendto(link.get(), text.data(), text.size(), 0, reinterpret_cast<const sockaddr*>(&address),
                      size) < 0) {
    return fail(Error::from_errno("notifying systemd"));
  }
  return {};
}

}  // namespace picket::platform
