#include "platform/linux/packet_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

#include "base/check.h"

namespace picket::platform {
namespace {

using Passed = std::array<int, 4>;

struct Packet {
  iovec bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Passed))> control{};
  msghdr header{
      .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

std::vector<Fd> descriptors_in(const Packet& packet) {
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  if (rights == nullptr) return {};
  Passed numbers{};
  const std::size_t size = rights->cmsg_len - CMSG_LEN(0);
  std::memcpy(numbers.data(), CMSG_DATA(rights), size);
  const std::span<const int> received(numbers.data(), size / sizeof(int));
  return std::vector<Fd>(received.begin(), received.end());
}

// A new socket, bound or connected by way of the directory's descriptor.
Result<Fd> open_socket(const Fd& directory, int type, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", directory.get(), kSocketName)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  Fd connection(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // Before bind, which gives the file this mode.
  if (!connection || fchmod(connection.get(), 0600) < 0 ||
      attach(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    return fail(Error::from_errno("opening a monitor's socket"));
  }
  return connection;
}

}  // namespace

Result<Fd> listen_in(const std::string& directory, int type) {
  const Fd within = PICKET_TRY(open_file(directory, O_PATH | O_DIRECTORY));
  unlinkat(within.get(), kSocketName, 0);
  Fd listener = PICKET_TRY(open_socket(within, type, bind));
  if (listen(listener.get(), SOMAXCONN) < 0)
    return fail(Error::from_errno("listening on a monitor's socket"));
  return listener;
}

Result<std::optional<Fd>> connect_in(const std::string& pod_directory) {
  Result<Fd> connection = open_file(pod_directory, O_PATH | O_DIRECTORY).and_then([](const Fd& directory) {
    return open_socket(directory, SOCK_SEQPACKET, connect);
  });
  if (connection) return std::move(*connection);
  const int code = connection.error().code;
  if (code == ENOENT || code == ENOTDIR || code == ECONNREFUSED) return std::nullopt;
  return fail(connection.error());
}

Result<std::pair<Fd, Fd>> open_packet_pair(int flags) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0, ends.data()) < 0)
    return fail(Error::from_errno("making a pair of sockets"));
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<> send_packet(const Fd& connection, std::string_view bytes, const std::vector<int>& passed) {
  const std::size_t size = passed.size() * sizeof(int);
  PICKET_CHECK(size <= sizeof(Passed));
  Packet packet{{const_cast<char*>(bytes.data()), bytes.size()}};
  packet.header.msg_controllen = passed.empty() ? 0 : CMSG_SPACE(size);
  if (cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), passed.data(), size);
  }
  if (sendmsg(connection.get(), &packet.header, MSG_NOSIGNAL) < 0) return fail(Error::from_errno("sending"));
  return {};
}

Fd receive_descriptor(const Fd& stream) {
  std::array<char, 256> ignored;
  Packet packet{{ignored.data(), ignored.size()}};
  if (recvmsg(stream.get(), &packet.header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0) return {};
  std::vector<Fd> descriptors = descriptors_in(packet);
  return descriptors.empty() ? Fd() : std::move(descriptors.front());
}

Result<std::optional<std::string>> receive_packet(const Fd& connection, std::vector<Fd>* passed) {
  const auto next_size = [&] { return recv(connection.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC); };
  ssize_t size = next_size();
  // A reset is reported once, ahead of the packets that are still queued.
  if (size < 0 && errno == ECONNRESET) size = next_size();
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (size <= 0) return fail("the peer is gone");
  std::string bytes(static_cast<std::size_t>(size), '\0');
  Packet packet{{bytes.data(), bytes.size()}};
  const auto take = [&] { return recvmsg(connection.get(), &packet.header, MSG_CMSG_CLOEXEC) == size; };
  if (!take() && (errno != ECONNRESET || !take())) return fail(Error::from_errno("receiving"));
  std::vector<Fd> descriptors = descriptors_in(packet);
  if (passed != nullptr) *passed = std::move(descriptors);
  return bytes;
}

}  // namespace picket::platform
