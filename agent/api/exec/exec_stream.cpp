#include "agent/api/exec/exec_stream.h"

#include "agent/codec/exec_bodies.h"
#include "agent/codec/json_bodies.h"
#include "agent/http/websocket.h"

namespace picket::agent {
namespace {

// One call for input and one for output are under way at a time, and each waits for the side that it feeds.
class ExecStream : public std::enable_shared_from_this<ExecStream> {
 public:
  ExecStream(Service& service, ExecOptions options, std::shared_ptr<Responder> responder)
      : service_(service), options_(std::move(options)), responder_(std::move(responder)) {}

  void begin() {
    if (responder_->gone()) return;
    responder_->upgrade(options_.handshake, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->release();
    });
    responder_->after(kTick, bound(&ExecStream::tick));
    call(options_.command, &ExecStream::on_opened);
    listen();
  }

 private:
  using Answer = platform::ExecAnswer;
  using Clock = std::chrono::steady_clock;

  static constexpr Duration kTick{1'000};
  static constexpr Duration kCallAgainAfter{250};
  static constexpr Duration kSizeWait{500};          // A program asks for its terminal's size as it starts.
  static constexpr Duration kCloseTimeout{600'000};  // For a client to read to the end and say goodbye.
  static constexpr std::string_view kNormalClosure = "\x03\xE8";

  std::function<void()> bound(void (ExecStream::*step)()) {
    return std::bind_front(step, shared_from_this());
  }

  // Repeats it for as long as the node would keep the session.
  void call(const platform::ExecStep& step, void (ExecStream::*then)(const Answer&)) {
    if (over_) return;
    service_.ask(Exec{options_.node, options_.task, session_, step}, [self = shared_from_this(), step,
                                                                      then](Reply<Exec> reply) {
      if (!reply) {
        if (!is_retryable(reply.error()) || !self->session_ ||
            Clock::now() - self->heard_at_ > platform::kExecLease)
          return self->conclude(reply.error());
        return self->responder_->after(kCallAgainAfter, std::bind_front(&ExecStream::call, self, step, then));
      }
      self->heard_at_ = Clock::now();
      std::invoke(then, *self, reply->answer);
    });
  }

  void on_opened(const Answer& answer) {
    session_ = answer.session;
    if (over_) return release();
    pass_input();
    if (!options_.command.terminal) return start();
    responder_->after(kSizeWait, bound(&ExecStream::start));
  }

  void start() {
    if (!std::exchange(started_, true)) read_output();
  }

  void read_output() {
    reading_ = true;
    call(platform::ExecRead{read_}, &ExecStream::on_output);
  }

  void on_output(const Answer& answer) {
    reading_ = false;
    if (over_) return;
    if (answer.exit_code) return conclude(exit_body(*answer.exit_code));
    read_.value += std::ssize(answer.out) + std::ssize(answer.err);
    std::string frames;
    if (options_.wants_out && !answer.out.empty())
      frames += channel_frame(Sender::kServer, Channel::kStdout, answer.out);
    if (options_.wants_err && !answer.err.empty())
      frames += channel_frame(Sender::kServer, Channel::kStderr, answer.err);
    responder_->write(std::move(frames), bound(&ExecStream::read_output));
  }

  void listen() {
    if (closed_ || (!over_ && input_.bytes.size() >= platform::kMaxExecPiece)) return;
    if (std::exchange(listening_, true)) return;
    responder_->receive([weak = weak_from_this()](const std::string& bytes) {
      if (const auto self = weak.lock()) self->on_bytes(bytes);
    });
  }

  void on_bytes(const std::string& bytes) {
    listening_ = false;
    if (closed_) return;
    const Result<> taken = take_frames(bytes);
    if (!taken) {
      conclude({sched::Reason::kBadRequest, taken.error().message});
      return close_connection();
    }
    pass_input();
    listen();
  }

  Result<> take_frames(const std::string& bytes) {
    for (const ChannelReader::Piece& piece : PICKET_TRY(frames_.feed(bytes))) {
      if (piece.opcode == Opcode::kClose) close_connection();
      if (piece.opcode == Opcode::kPing) pong(piece.bytes);
      if (piece.opcode != Opcode::kBinary || over_) continue;
      if (piece.channel == Channel::kResize) input_.size = PICKET_TRY(read_terminal_size_body(piece.bytes));
      if (!options_.command.input || input_.last) continue;
      if (piece.channel == Channel::kStdin) input_.bytes += piece.bytes;
      if (piece.channel != Channel::kClose || static_cast<Channel>(piece.bytes.front()) != Channel::kStdin)
        continue;
      if (options_.command.terminal) input_.bytes += '\x04';  // A terminal has no end but Ctrl-D.
      input_.last = close_unsent_ = true;
    }
    return {};
  }

  void pass_input() {
    if (!session_ || writing_ || (input_.bytes.empty() && !input_.size && !close_unsent_)) return;
    writing_ = true;
    close_unsent_ = false;
    const platform::ExecWrite piece = input_;
    input_.size.reset();
    call(piece, &ExecStream::on_written);
  }

  // What the node has not taken goes again, and any close with it.
  void on_written(const Answer& answer) {
    writing_ = false;
    input_.bytes.erase(0, static_cast<std::size_t>(answer.written.value - input_.at.value));
    input_.at = answer.written;
    start();
    pass_input();
    listen();
  }

  // It also keeps this stream alive for as long as the client stays.
  void tick() {
    if (closed_) return;
    if (over_ && Clock::now() - heard_at_ > kCloseTimeout) return close_connection();
    // While its input waits, neither a client's pings nor its leaving can be read.
    pong("");
    if (session_ && !reading_ && !std::exchange(renewing_, true))
      call(platform::ExecRenew(), &ExecStream::on_renewed);
    responder_->after(kTick, bound(&ExecStream::tick));
  }

  void on_renewed(const Answer& /*none*/) { renewing_ = false; }

  // Only the latest ping is owed an answer, so a client that does not read cannot pile them up.
  void pong(const std::string& payload) {
    if (over_) return;
    if (std::exchange(ponging_, true)) {
      if (!payload.empty()) next_pong_ = payload;
      return;
    }
    responder_->write(websocket_frame(Sender::kServer, Opcode::kPong, payload), [self = shared_from_this()] {
      self->ponging_ = false;
      if (!self->next_pong_.empty()) self->pong(std::exchange(self->next_pong_, {}));
    });
  }

  void conclude(const sched::Refusal& refusal) {
    conclude(refusal_body(refusal, http_status(refusal.reason)));
  }

  // The connection stays open, since to close it on unread input would reset it and lose the last output.
  void conclude(const std::string& status) {
    if (over_) return;
    responder_->write(channel_frame(Sender::kServer, Channel::kStatus, status), nullptr);
    send_close_frame();
    listen();
  }

  void send_close_frame() {
    if (!over_) responder_->write(websocket_frame(Sender::kServer, Opcode::kClose, kNormalClosure), nullptr);
    release();
  }

  void close_connection() {
    send_close_frame();
    if (!std::exchange(closed_, true)) responder_->end();
  }

  // If this call is lost, the session lapses.
  void release() {
    over_ = true;
    if (!session_) return;
    service_.ask(Exec{options_.node, options_.task, std::exchange(session_, {}), platform::ExecEnd()},
                 [](const Reply<Exec>&) {});
  }

  Service& service_;
  const ExecOptions options_;
  const std::shared_ptr<Responder> responder_;
  platform::ExecId session_;
  Clock::time_point heard_at_ = Clock::now();
  bool started_ = false;
  bool renewing_ = false;
  bool over_ = false;    // Nothing more is sent to the client or to the command.
  bool closed_ = false;  // Nor read from the client.

  platform::Bytes read_;
  bool reading_ = false;

  ChannelReader frames_{Sender::kClient};
  platform::ExecWrite input_;  // All that the node has yet to take.
  bool close_unsent_ = false;
  bool listening_ = false;
  bool writing_ = false;
  bool ponging_ = false;
  std::string next_pong_;
};

}  // namespace

void stream_exec(Service& service, ExecOptions options, std::shared_ptr<Responder> responder) {
  std::make_shared<ExecStream>(service, std::move(options), std::move(responder))->begin();
}

}  // namespace picket::agent
