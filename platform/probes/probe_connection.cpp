#include "platform/probes/probe_connection.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "platform/probes/http_redirect.h"

namespace picket::platform {
namespace {

constexpr int kMaxRedirects = 10;

Error connection_fault(const Connect& target, int code) {
  return Error::from_errno(fmt::format("port {} of {}", target.port, target.address), code);
}

std::string authority_of(const Connect& target) {
  const bool is_v6 = target.address.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_v6 ? '[' + target.address + ']' : target.address, target.port);
}

std::string request_to(const Connect& target) {
  if (!target.request) return {};
  const std::string own = authority_of(target);
  return fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n{}Connection: close\r\n\r\n", target.request->target,
                     target.request->host.empty() ? own : target.request->host, target.request->headers);
}

bool is_redirect(const HttpResponse& response) {
  const unsigned status = response.status();
  return ((status >= 301 && status <= 303) || status == 307 || status == 308) && !response.location().empty();
}

}  // namespace

Result<ProbeConnection> ProbeConnection::open(const Connect& target) {
  ProbeConnection exchange;
  PICKET_TRY(exchange.connect_to(target));
  return exchange;
}

pollfd ProbeConnection::awaited() const {
  return {socket_.get(), static_cast<short>(connected_ && unsent_.empty() ? POLLIN : POLLOUT)};
}

std::optional<Result<>> ProbeConnection::advance() {
  if (pollfd ready = awaited(); poll(&ready, 1, 0) <= 0) return std::nullopt;
  const Result<bool> done = step();
  if (!done) return Result<>(fail(done.error()));
  return *done ? std::optional(Result<>()) : std::nullopt;
}

Result<> ProbeConnection::connect_to(Connect target) {
  target_ = std::move(target);
  connected_ = false;
  response_ = HttpResponse();
  const char* numbers = target_.address == "localhost" ? "127.0.0.1" : target_.address.c_str();
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(target_.port.value)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = v4.sin_port};
  const bool is_v4 = inet_pton(AF_INET, numbers, &v4.sin_addr) == 1;
  if (!is_v4 && inet_pton(AF_INET6, numbers, &v6.sin6_addr) != 1)
    return fail(fmt::format("\"{}\" is not an IP address", target_.address));
  const auto* address = is_v4 ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  socket_ = Fd(::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket_ &&
      (connect(socket_.get(), address, is_v4 ? sizeof v4 : sizeof v6) == 0 || errno == EINPROGRESS))
    return {};
  return fall_back(errno);
}

Result<> ProbeConnection::begin_request() {
  unsent_ = request_to(target_);
  tls_.reset();
  if (target_.grpc_service) {
    grpc_ = PICKET_TRY(GrpcHealthCheck::open(authority_of(target_), *target_.grpc_service));
    unsent_ = grpc_->take_output();
  } else if (target_.tls) {
    tls_ = PICKET_TRY(TlsClient::open(unsent_));
    unsent_ = tls_->take_output();
  }
  return {};
}

Result<> ProbeConnection::fall_back(int code) {
  if (code != ECONNREFUSED || target_.fallback_address.empty()) return fail(connection_fault(target_, code));
  Connect other = target_;
  other.address = std::exchange(other.fallback_address, {});
  return connect_to(std::move(other));
}

Result<bool> ProbeConnection::step() {
  if (!std::exchange(connected_, true)) {
    int code = 0;
    socklen_t size = sizeof code;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &code, &size);
    if (code != 0) return fall_back(code).map([] { return false; });
    PICKET_TRY(begin_request());
    if (unsent_.empty()) return true;
  }
  if (unsent_.empty()) return read_answer();
  const ssize_t sent = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  // A server that has hung up may have answered first.
  if (sent < 0 && errno != EAGAIN) unsent_.clear();
  if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  return false;
}

Result<bool> ProbeConnection::read_answer() {
  std::array<char, 4096> bytes;
  const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), 0);
  if (size < 0 && errno == EAGAIN) return false;
  const std::string_view received(bytes.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
  if (!grpc_) return tls_ && !received.empty() ? decrypt_answer(received) : take_http_answer(received);
  Result<bool> serving = grpc_->feed(received);
  unsent_ += grpc_->take_output();
  return serving;
}

Result<bool> ProbeConnection::decrypt_answer(std::string_view bytes) {
  const std::string plain = PICKET_TRY(tls_->receive(bytes));
  unsent_ += tls_->take_output();
  const bool closed = tls_->is_closed();
  Result<bool> done = plain.empty() ? false : take_http_answer(plain);
  // After a redirect, the connection is a new one.
  return done == false && closed && connected_ ? take_http_answer({}) : done;
}

// A body is read even where only the status counts, since a server whose client hangs up logs an error.
Result<bool> ProbeConnection::take_http_answer(std::string_view bytes) {
  Result<bool> whole = response_.feed(bytes);
  if (whole == false) return false;
  const unsigned status = response_.status();
  if (is_redirect(response_)) return take_redirect();
  if (status != 0 && target_.request->any_status) return true;
  if (status != 0 && (status < 200 || status >= 400)) return fail(fmt::format("HTTP status {}", status));
  return whole;
}

Result<bool> ProbeConnection::take_redirect() {
  std::optional<Connect> next = PICKET_TRY(follow_redirect(target_, response_.location()));
  if (!next) return true;
  if (++redirects_ == kMaxRedirects) return fail(fmt::format("stopped after {} redirects", kMaxRedirects));
  PICKET_TRY(connect_to(std::move(*next)));
  return false;
}

}  // namespace picket::platform
