#pragma once

#include <asio/steady_timer.hpp>
#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <deque>

#include "agent/codec/json.h"
#include "agent/http/limits.h"
#include "agent/http/message.h"
#include "agent/http/reader.h"
#include "base/text.h"
#include "platform/linux/host.h"

namespace picket::agent {

// Serves one client's requests in turn, over any of Asio's streams. A read is always pending, so a client
// that disconnects is noticed even while its stream is silent.
template <class Transport>
class HttpConnection final : public Responder,
                             public std::enable_shared_from_this<HttpConnection<Transport>> {
 public:
  // `authenticator` is kept for as long as the connection is open.
  HttpConnection(Transport transport, Authenticator authenticator, HttpHandler handler,
                 const HttpLimits& limits, std::shared_ptr<MemoryBudget> budget)
      : transport_(std::move(transport)),
        timer_(transport_.get_executor()),
        authenticator_(std::move(authenticator)),
        handler_(std::move(handler)),
        limits_(limits),
        memory_(std::move(budget), [this] { this->shared_from_this()->close(); }) {}

  void serve() { await_request(); }

  void turn_away(const sched::Refusal& refusal, int status = 0) {
    state_ = State::kAnswering;
    keep_alive_ = false;
    memory_.cancel_wait();
    reader_.body = std::string();
    reader_.body.shrink_to_fit();
    refuse(refusal, status);
  }

  void close() {
    state_ = State::kClosed;
    never_expire();
    authenticator_ = nullptr;
    memory_.close();
    std::error_code ignored;
    static_cast<void>(transport_.lowest_layer().close(ignored));
    if (on_gone_) std::exchange(on_gone_, nullptr)();
  }

  void respond(const HttpHead& head, std::string body) override {
    body.insert(0, head_text(head, fmt::format("Content-Length: {}\r\n", body.size())));
    if (head_only_) body.resize(body.find("\r\n\r\n") + 4);
    send(std::move(body), [this] { finish(); });
    hold({});
  }

  void begin(const HttpHead& head) override {
    begin_stream(head_text(head, chunked_ ? "Transfer-Encoding: chunked\r\n" : ""));
  }

  void begin_body(const HttpHead& head) override {
    send(head_text(head, chunked_ ? "Transfer-Encoding: chunked\r\n" : ""), nullptr);
  }

  void hold(ByteCount bytes) override {
    if (!gone()) memory_.set_reserved(bytes);
  }

  void upgrade(std::string_view headers, std::function<void()> on_gone) override {
    keep_alive_ = chunked_ = false;
    on_gone_ = std::move(on_gone);
    begin_stream(fmt::format("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n{}\r\n", headers));
  }

  void receive(std::function<void(const std::string&)> take) override {
    receiver_ = std::move(take);
    deliver();
  }

  void write(std::string bytes, std::function<void()> sent) override {
    if (head_only_) bytes.clear();
    if (chunked_ && !bytes.empty()) bytes = fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
    send(std::move(bytes), std::move(sent));
  }

  void end() override {
    send(chunked_ && !head_only_ ? "0\r\n\r\n" : "", [this] { finish(); });
  }

  void abort() override {
    send("", [this] { close(); });
  }

  void after(Duration delay, std::function<void()> then) override {
    auto timer = std::make_shared<asio::steady_timer>(transport_.get_executor(), delay);
    timer->async_wait([self = this->shared_from_this(), timer, then = std::move(then)](std::error_code) {
      if (!self->gone()) then();
    });
  }

  [[nodiscard]] bool gone() const override { return state_ == State::kClosed; }

 private:
  enum class State : std::uint8_t {
    kReading,
    kIdentifying,
    kAwaitingMemory,
    kAnswering,
    kStreaming,
    kLingering,
    kClosed
  };
  using Stage = HttpReader::Stage;

  struct Outgoing {
    std::string bytes;
    std::function<void()> sent;
    std::size_t done = 0;
  };
  using Outbox = std::deque<Outgoing>;

  static constexpr Duration kLinger{2'000};

  void await_request() {
    state_ = State::kReading;
    reader_ = HttpReader(HTTP_REQUEST);
    head_only_ = false;
    hold({});
    expire_in(limits_.idle);
    parse();
  }

  void begin_stream(std::string head) {
    if (gone()) return;
    state_ = State::kStreaming;
    never_expire();
    if (at_eof_) return close();
    if (principal_.revocable) expire_in(limits_.recheck);
    send(std::move(head), nullptr);
  }

  // With no receiver the input fills up, and reading stops.
  void deliver() {
    if (receiver_ && !input_.empty() && !gone()) std::exchange(receiver_, nullptr)(std::exchange(input_, {}));
    read();
  }

  void read() {
    if (reading_ || at_eof_ || gone() || input_.size() >= buffer_.size()) return;
    reading_ = true;
    transport_.async_read_some(asio::buffer(buffer_),
                               [self = this->shared_from_this()](std::error_code fault, std::size_t size) {
                                 self->on_read(fault, size);
                               });
  }

  void on_read(std::error_code fault, std::size_t size) {
    reading_ = false;
    at_eof_ = static_cast<bool>(fault);
    if (state_ != State::kLingering) input_.append(buffer_.data(), size);
    if (state_ == State::kReading) {
      memory_.set_stalled_since(platform::boot_time());
      return parse();
    }
    // A client may shut its sending side and still want one answer.
    if (at_eof_ && state_ != State::kAnswering && state_ != State::kIdentifying &&
        state_ != State::kAwaitingMemory)
      return close();
    deliver();
  }

  void parse() {
    while (state_ == State::kReading && !input_.empty()) {
      const Stage before = reader_.stage();
      const Result<std::size_t> taken = reader_.feed(input_);
      if (!taken) {
        return turn_away({sched::Reason::kBadRequest, taken.error().message},
                         taken.error().code == E2BIG ? 431 : 400);
      }
      input_.erase(0, *taken);
      if (before == Stage::kIdle && reader_.stage() != before) expire_in(limits_.request);
      examine(/*head_is_new=*/before != Stage::kBody && reader_.stage() == Stage::kBody);
    }
    if (state_ == State::kReading && at_eof_) return close();
    read();
  }

  void examine(bool head_is_new) {
    const auto declared = parse_integer<std::uint64_t>(reader_.header("content-length"));
    if (declared.value_or(0) > kMaxDocumentBytes || reader_.body.size() > kMaxDocumentBytes) {
      return turn_away(
          {sched::Reason::kRequestEntityTooLarge, "the request is larger than the limit of 4 MiB"});
    }
    if (head_is_new) return identify();
    // No route that is open to anonymous callers takes a body.
    if (principal_.permissions.access == Access::kAnonymous) reader_.body.clear();
    if (reader_.stage() != Stage::kComplete) return;

    state_ = State::kAnswering;
    never_expire();
    memory_.set_stalled_since(std::nullopt);
    keep_alive_ = reader_.keep_alive() && reader_.is_http_1_1();
    chunked_ = reader_.is_http_1_1();
    head_only_ = reader_.method() == "HEAD";
    handler_.serve({principal_,
                    reader_.method(),
                    std::move(reader_.target),
                    {reader_.headers.begin(), reader_.headers.end()},
                    std::move(reader_.body)},
                   this->shared_from_this());
  }

  void authenticate(void (HttpConnection::*then)(sched::Verdict<Principal>)) {
    const Authenticator authenticator = authenticator_;  // A copy, since its answer may close the connection.
    authenticator(
        reader_.target, reader_.header("authorization"),
        [self = this->shared_from_this(), then, turn = timer_turn_](sched::Verdict<Principal> principal) {
          if (turn == self->timer_turn_ && !self->gone()) std::invoke(then, *self, std::move(principal));
        });
  }

  // Runs before the body is read, so that only authenticated callers can make the agent buffer one.
  void identify() {
    state_ = State::kIdentifying;
    authenticate(&HttpConnection::on_identified);
  }

  void on_identified(sched::Verdict<Principal> principal) {
    if (!principal) return turn_away(principal.error());
    principal_ = std::move(*principal);
    state_ = State::kAwaitingMemory;
    const Permissions& caller = principal_.permissions;
    const std::size_t longest = reader_.header("transfer-encoding").empty() ? 0 : kMaxDocumentBytes;
    const std::size_t body = parse_integer<std::size_t>(reader_.header("content-length")).value_or(longest);
    // An anonymous caller's body is dropped, and it gets only small answers.
    const MemoryNeed need = caller.access == Access::kAnonymous
                                ? MemoryNeed()
                                : handler_.memory_need(reader_.method(), reader_.target, byte_count(body));
    const auto user = caller.access == Access::kAdmin ? sched::UserId() : caller.tenant.user;
    if (memory_.reserve(user, need, [this] { this->shared_from_this()->read_body(); })) read_body();
  }

  void read_body() {
    state_ = State::kReading;
    memory_.set_stalled_since(platform::boot_time());
    if (strcasecmp(std::string(reader_.header("expect")).c_str(), "100-continue") == 0)
      send("HTTP/1.1 100 Continue\r\n\r\n", nullptr);
    parse();
  }

  // A stream may last for days. It goes on while the mesh cannot answer, but ends once its caller's rights
  // are revoked.
  void on_rechecked(sched::Verdict<Principal> principal) {
    const Permissions& was = principal_.permissions;
    const bool lost = principal ? principal->permissions.access != was.access ||
                                      !std::ranges::includes(principal->permissions.own, was.own)
                                : principal.error().reason == sched::Reason::kUnauthorized;
    lost ? close() : expire_in(limits_.recheck);
  }

  [[nodiscard]] std::string head_text(const HttpHead& head, const std::string& framing) const {
    return print_head(head, keep_alive_ ? framing : framing + "Connection: close\r\n");
  }

  void send(std::string bytes, std::function<void()> sent) {
    if (gone()) return;
    std::shared_ptr<Outbox> outbox = outbox_.lock();
    if (!outbox) outbox_ = outbox = std::make_shared<Outbox>();
    memory_.add_unsent(byte_count(bytes.size()));
    outbox->push_back({std::move(bytes), std::move(sent)});
    if (outbox->size() == 1) flush(outbox);
  }

  void flush(const std::shared_ptr<Outbox>& outbox) {
    // A stream has no time limit, since it may stall behind a pager. Its source waits too, so it holds little
    // memory.
    if (state_ == State::kAnswering) expire_in(limits_.request);
    memory_.set_stalled_since(platform::boot_time());
    const Outgoing& next = outbox->front();
    transport_.async_write_some(
        asio::buffer(next.bytes) + next.done,
        [self = this->shared_from_this(), outbox](std::error_code fault, std::size_t size) {
          if (fault || self->gone()) return self->close();
          self->on_written(outbox, size);
        });
  }

  void on_written(const std::shared_ptr<Outbox>& outbox, std::size_t size) {
    outbox->front().done += size;
    if (outbox->front().done < outbox->front().bytes.size()) return flush(outbox);
    const std::function<void()> sent = std::move(outbox->front().sent);
    memory_.add_unsent(ByteCount() - byte_count(outbox->front().bytes.size()));
    memory_.set_stalled_since(std::nullopt);
    outbox->pop_front();
    if (!outbox->empty()) flush(outbox);
    if (sent) sent();
  }

  void finish() {
    if (keep_alive_) return await_request();
    if (at_eof_) return close();
    // Closing while the client is still sending would fail its write before it had read the refusal.
    state_ = State::kLingering;
    std::error_code ignored;
    static_cast<void>(transport_.lowest_layer().shutdown(asio::socket_base::shutdown_send, ignored));
    input_.clear();
    expire_in(kLinger);
    read();
  }

  void expire_in(Duration delay) {
    timer_.expires_after(delay);
    timer_.async_wait([self = this->shared_from_this(), turn = ++timer_turn_](std::error_code) {
      if (turn == self->timer_turn_) self->on_timeout();
    });
  }

  void never_expire() {
    ++timer_turn_;
    timer_.cancel();
  }

  void on_timeout() {
    if (state_ == State::kStreaming) return authenticate(&HttpConnection::on_rechecked);
    if (state_ == State::kAwaitingMemory)
      return turn_away({sched::Reason::kServiceUnavailable,
                        "this agent has no memory for more large requests at once: try again"});
    if (state_ != State::kReading || reader_.stage() == Stage::kIdle) return close();
    turn_away({sched::Reason::kTimeout, fmt::format("the request did not arrive within the limit of {} s",
                                                    limits_.request / std::chrono::seconds(1))},
              408);
  }

  Transport transport_;
  asio::steady_timer timer_;
  // Tells stale timeouts apart, since a wait that has already expired cannot be cancelled.
  std::uint64_t timer_turn_ = 0;
  Authenticator authenticator_;
  HttpHandler handler_;
  HttpLimits limits_;
  MemoryBudget::Account memory_;
  Principal principal_;

  State state_ = State::kReading;
  HttpReader reader_{HTTP_REQUEST};
  std::array<char, 8192> buffer_{};
  std::string input_;
  std::function<void(const std::string&)> receiver_;
  std::function<void()> on_gone_;
  // Owned by the write in flight, since the outbox's callbacks own this connection.
  std::weak_ptr<Outbox> outbox_;
  bool reading_ = false;
  bool at_eof_ = false;
  bool keep_alive_ = false;
  bool chunked_ = false;
  bool head_only_ = false;
};

}  // namespace picket::agent
