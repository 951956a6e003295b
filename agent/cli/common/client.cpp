#include "agent/cli/common/client.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/cli/common/terminal.h"
#include "agent/codec/json_bodies.h"
#include "agent/codec/merge_patch.h"
#include "agent/http/message.h"
#include "agent/http/unix_socket.h"
#include "base/text.h"

namespace picket::agent {
namespace {

std::string request_text(std::string_view method, const std::string& target, std::string_view body,
                         std::string_view patch_type = kMergePatchType) {
  return fmt::format(
      "{} {} HTTP/1.1\r\nHost: picket\r\nUser-Agent: picket\r\n"
      "Content-Type: {}\r\nContent-Length: {}\r\n\r\n{}",
      method, target, method == "PATCH" ? patch_type : "application/json", body.size(), body);
}

// The text of: 299 - "text"
std::string warning_text(std::string_view header) {
  std::string text;
  for (std::size_t i = header.find('"') + 1; i < header.size() && header[i] != '"'; ++i) {
    if (header[i] == '\\' && i + 1 < header.size()) ++i;
    text += header[i];
  }
  return text;
}

// An agent of picket 0.1.0, which may still run just after an upgrade, sends only the warning.
bool is_stale(const HttpReader& reader) {
  return !reader.header(lower(kStaleHeader)).empty() ||
         std::ranges::any_of(reader.headers, [](const auto& header) {
           return header.first == "warning" && warning_text(header.second) == kStaleWarning;
         });
}

}  // namespace

Result<sched::Object> HttpAnswer::object() const {
  std::vector<sched::Object> objects = PICKET_TRY(read_objects_body(body));
  if (objects.empty()) return fail("the agent's answer has no object in it");
  return std::move(objects.front());
}

std::string describe(const sched::Refusal& refusal) {
  return fmt::format("{} ({} {})", refusal.message, http_status(refusal.reason), name_of(refusal.reason));
}

Error stream_error(const sched::Refusal& refusal) {
  if (refusal.reason == sched::Reason::kServiceUnavailable) return {describe(refusal), EAGAIN};
  return {describe(refusal), refusal.reason == sched::Reason::kNotFound ? ENODATA : 0};
}

Result<HttpAnswer> Client::call(std::string_view method, const std::string& target, std::string_view body,
                                std::string_view patch_type) {
  return exchange(request_text(method, target, body, patch_type), nullptr, -1);
}

Result<std::string> Client::call_checked(std::string_view method, const std::string& target,
                                         std::string_view body) {
  HttpAnswer answer = PICKET_TRY(call(method, target, body));
  if (answer.refusal) return fail(describe(*answer.refusal));
  return std::move(answer.body);
}

Result<std::vector<sched::Object>> Client::get_objects(const std::string& target) {
  return read_objects_body(PICKET_TRY(get(target)));
}

Result<> Client::stream(const std::string& target, const Sink& sink, int interrupt_fd,
                        std::string_view method) {
  const HttpAnswer answer = PICKET_TRY(exchange(request_text(method, target, ""), sink, interrupt_fd));
  if (answer.refusal) return fail(stream_error(*answer.refusal));
  return {};
}

// The key only tells a WebSocket server from a cache, and there is none on a Unix socket.
Result<Client::WebSocket> Client::open_websocket(const std::string& target, std::string_view protocol) {
  const std::string request = fmt::format(
      "GET {} HTTP/1.1\r\nHost: picket\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
      "Sec-WebSocket-Protocol: {}\r\n\r\n",
      target, protocol);
  const HttpAnswer answer = PICKET_TRY(exchange(request, nullptr, -1));
  if (answer.refusal) return fail(describe(*answer.refusal));
  return WebSocket{fd_, std::move(past_answer_)};
}

Result<HttpAnswer> Client::exchange(const std::string& request, const Sink& sink, int interrupt_fd) {
  PICKET_TRY(send_request(request));
  HttpReader reader(HTTP_RESPONSE);
  const Result<> received = receive(reader, sink, interrupt_fd);
  if (!received || !reader.keep_alive()) disconnect();
  if (!received) return fail(received.error());
  if (reader.status() >= 300) return HttpAnswer{{}, read_refusal_body(reader.body), answer_stale_};
  return HttpAnswer{.body = std::move(reader.body), .stale = answer_stale_};
}

Result<> Client::send_request(std::string_view request) {
  // Anything to read between answers is the agent having closed an idle connection.
  if (pollfd idle{fd_, POLLIN}; fd_ >= 0 && poll(&idle, 1, 0) > 0) disconnect();
  if (fd_ < 0) {
    Result<int> fd = connect_unix(socket_, static_cast<int>(timeout_.count()));
    if (!fd && (fd.error().code == ENOENT || fd.error().code == ECONNREFUSED)) {
      fd.error().message += "; start one with `picket agent`, or set --socket or PICKET_SOCKET";
    }
    fd_ = PICKET_TRY(fd);
  }
  while (!request.empty()) {
    const ssize_t sent = send(fd_, request.data(), request.size(), MSG_NOSIGNAL);
    if (sent >= 0) request.remove_prefix(static_cast<std::size_t>(sent));
    if (sent < 0 && errno != EINTR) break;  // The agent may have said why, so read on.
  }
  return {};
}

Result<> Client::receive(HttpReader& reader, const Sink& sink, int interrupt_fd) {
  std::array<char, 65536> buffer;
  while (reader.stage() != HttpReader::Stage::kComplete) {
    std::array<pollfd, 2> watched{{{fd_, POLLIN}, {interrupt_fd, POLLIN}}};
    const Duration longest = sink ? tick_interval_ : Duration(timeout_);
    const int ready = poll(watched.data(), watched.size(), static_cast<int>(longest.count()));
    if (ready == 0 && sink) PICKET_TRY(sink({}));
    if (ready < 0 || (ready == 0 && sink)) continue;
    if (ready == 0)
      return fail(fmt::format("the agent at {} gave no answer in {} s", socket_, timeout_.count()));
    if (watched[1].revents != 0) return fail(Error{"interrupted", EINTR});
    const ssize_t size = read(fd_, buffer.data(), buffer.size());
    if (size <= 0)
      return fail(Error{fmt::format("lost the connection to the agent at {}", socket_), ECONNRESET});

    std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
    while (!bytes.empty() && reader.stage() != HttpReader::Stage::kComplete) {
      bytes.remove_prefix(PICKET_TRY(reader.feed(bytes)));
    }
    past_answer_ = bytes;
    if (reader.stage() < HttpReader::Stage::kBody) continue;
    show_warnings(reader);
    answer_stale_ = is_stale(reader);
    if (sink && reader.status() == 200) PICKET_TRY(sink(std::exchange(reader.body, {})));
  }
  return {};
}

void Client::show_warnings(const HttpReader& reader) {
  for (const auto& [name, value] : reader.headers) {
    if (name != "warning" || !warned_.insert(warning_text(value)).second) continue;
    print_error("warning: " + warning_text(value));
  }
}

void Client::disconnect() {
  if (fd_ >= 0) close(std::exchange(fd_, -1));
}

}  // namespace picket::agent
