#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/api/http_reader.h"
#include "sched/objects/object.h"
#include "sched/refusal.h"

namespace picket::agent {

struct HttpAnswer {
  std::string body;
  std::optional<sched::Refusal> refusal;
  bool stale = false;  // The agent has no leader.

  [[nodiscard]] bool is(sched::Reason reason) const { return refusal && refusal->reason == reason; }
};

// "<message> (403 Forbidden)"
std::string describe(const sched::Refusal& refusal);

// The API, by blocking calls on one connection. It prints each of the agent's warnings once.
class Client {
 public:
  explicit Client(std::string socket) : socket_(std::move(socket)) {}
  Client(const Client&) = delete;
  ~Client() { disconnect(); }

  // Fails only if there was no answer.
  Result<HttpAnswer> call(std::string_view method, const std::string& target, std::string_view body = {});
  // These fail for a refusal too.
  Result<std::string> get(const std::string& target);
  Result<std::vector<sched::Object>> get_objects(const std::string& target);

  // Hands over a body as it comes, for as long as that takes. It fails with EINTR once `interrupt_fd` can be
  // read, with ECONNRESET if the agent goes away, and with EAGAIN for a 503.
  using Sink = std::function<Result<>(std::string_view)>;
  Result<> stream(const std::string& target, const Sink& sink, int interrupt_fd = -1);

  // For a warning that the caller prints itself.
  void mute(const std::string& warning) { warned_.insert(warning); }

 private:
  Result<HttpAnswer> exchange(const std::string& request, const Sink& sink, int interrupt_fd);
  Result<> send_request(std::string_view request);
  Result<> receive(HttpReader& reader, const Sink& sink, int interrupt_fd);
  void show_warnings(const HttpReader& reader);
  void disconnect();

  std::string socket_;
  int fd_ = -1;
  std::set<std::string> warned_;
};

}  // namespace picket::agent
