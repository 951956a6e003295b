#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/codec/patch.h"
#include "agent/http/message.h"
#include "agent/http/reader.h"
#include "sched/model/object.h"
#include "sched/model/values/refusal.h"

namespace picket::agent {

struct HttpAnswer {
  std::string body;
  std::optional<sched::Refusal> refusal;
  bool stale = false;  // The agent has no leader.

  // The object in the response to a get or a write.
  [[nodiscard]] Result<sched::Object> object() const;
  [[nodiscard]] bool is(sched::Reason reason) const { return refusal && refusal->reason == reason; }
  [[nodiscard]] bool is_retryable() const { return refusal && agent::is_retryable(*refusal); }
};

// "<message> (403 Forbidden)"
std::string describe(const sched::Refusal& refusal);

// A refusal that ends a stream, with the code EAGAIN for a 503 and ENODATA for a 404.
Error stream_error(const sched::Refusal& refusal);

// The API, by blocking calls on one connection. It prints each of the agent's warnings once.
class Client {
 public:
  explicit Client(std::string socket, std::chrono::seconds timeout = std::chrono::seconds(30))
      : socket_(std::move(socket)), timeout_(timeout) {}
  Client(const Client&) = delete;
  ~Client() { disconnect(); }
  // The next call connects again.
  void disconnect();

  // Fails only if there was no answer.
  Result<HttpAnswer> call(std::string_view method, const std::string& target, std::string_view body = {},
                          std::string_view patch_type = kMergePatchType);
  // These fail for a refusal too.
  Result<std::string> call_checked(std::string_view method, const std::string& target,
                                   std::string_view body = {});
  Result<std::string> get(const std::string& target) { return call_checked("GET", target); }
  Result<std::vector<sched::Object>> get_objects(const std::string& target);

  // Passes a response's body to the sink as it arrives, with no time limit. Fails with EINTR once
  // `interrupt_fd` is readable, with ECONNRESET if the agent goes away, and with stream_error() if it
  // refuses.
  using Sink = std::function<Result<>(std::string_view)>;
  Result<> stream(const std::string& target, const Sink& sink, int interrupt_fd = -1,
                  std::string_view method = "GET");

  // Upgrades the connection to a WebSocket. The client still owns the descriptor.
  struct WebSocket {
    int fd = -1;
    std::string early;  // Bytes that arrived together with the 101 response.
  };
  Result<WebSocket> open_websocket(const std::string& target, std::string_view protocol);

  // For a sink: whether the agent has no leader.
  [[nodiscard]] bool is_answer_stale() const { return answer_stale_; }
  [[nodiscard]] const std::string& socket() const { return socket_; }

  // From now on, a stream's sink also gets empty text whenever the agent has been silent for this long.
  void tick_every(Duration pace) { tick_interval_ = pace; }

  // For a warning that the caller prints itself.
  void mute(const std::string& warning) { warned_.insert(warning); }

 private:
  Result<HttpAnswer> exchange(const std::string& request, const Sink& sink, int interrupt_fd);
  Result<> send_request(std::string_view request);
  Result<> receive(HttpReader& reader, const Sink& sink, int interrupt_fd);
  void show_warnings(const HttpReader& reader);

  std::string socket_;
  std::chrono::seconds timeout_;
  Duration tick_interval_{-1};
  int fd_ = -1;
  bool answer_stale_ = false;
  std::string past_answer_;
  std::set<std::string> warned_;
};

}  // namespace picket::agent
