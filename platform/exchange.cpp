#include "platform/exchange.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr std::string_view kStatusLineStart = "HTTP/1.1 200";
// An answer is read to its end, up to this much, since a server whose client hangs up logs an error.
constexpr std::size_t kMaxAnswer = 10 << 10;

Error connection_fault(const Connect& target, int code) {
  return Error::from_errno(fmt::format("port {} of {}", target.port, target.address), code);
}

Result<> judge_answer(std::string_view head) {
  const bool is_http = head.starts_with("HTTP/1.") && head.size() == kStatusLineStart.size();
  const std::optional<int> status = is_http ? parse_integer<int>(head.substr(head.size() - 3)) : std::nullopt;
  if (!status) return fail(head.empty() ? "the server hung up without an answer" : "the answer is not HTTP");
  if (*status < 200 || *status >= 400) return fail(fmt::format("HTTP status {}", *status));
  return {};
}

}  // namespace

Result<Exchange> Exchange::open(const Connect& target) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(target.port.value)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = v4.sin_port};
  const bool is_v4 = inet_pton(AF_INET, target.address.c_str(), &v4.sin_addr) == 1;
  if (!is_v4 && inet_pton(AF_INET6, target.address.c_str(), &v6.sin6_addr) != 1)
    return fail(fmt::format("\"{}\" is not an IP address", target.address));
  const auto* address = is_v4 ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  Fd socket(::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || (connect(socket.get(), address, is_v4 ? sizeof v4 : sizeof v6) < 0 && errno != EINPROGRESS))
    return fail(connection_fault(target, errno));
  return Exchange(target, std::move(socket));
}

pollfd Exchange::awaited() const {
  return {socket_.get(), static_cast<short>(connected_ && unsent_.empty() ? POLLIN : POLLOUT)};
}

std::optional<Result<>> Exchange::advance() {
  if (pollfd ready = awaited(); poll(&ready, 1, 0) <= 0) return std::nullopt;
  if (!std::exchange(connected_, true)) {
    int code = 0;
    socklen_t size = sizeof code;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &code, &size);
    if (code != 0) return Result<>(fail(connection_fault(*target_, code)));
    if (unsent_.empty()) return Result<>();
  }
  if (unsent_.empty()) return read_answer();
  const ssize_t sent = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) return Result<>(fail(connection_fault(*target_, errno)));
  if (sent > 0) unsent_.remove_prefix(static_cast<std::size_t>(sent));
  return std::nullopt;
}

std::optional<Result<>> Exchange::verdict_so_far() const {
  return head_.size() == kStatusLineStart.size() ? std::optional(judge_answer(head_)) : std::nullopt;
}

std::optional<Result<>> Exchange::read_answer() {
  std::array<char, 2048> bytes;
  while (received_ < kMaxAnswer) {
    const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (size < 0 && errno == EAGAIN) return std::nullopt;
    if (size <= 0) break;
    const std::string_view piece(bytes.data(), static_cast<std::size_t>(size));
    head_ += piece.substr(0, kStatusLineStart.size() - head_.size());
    received_ += piece.size();
  }
  return judge_answer(head_);
}

}  // namespace picket::platform
