#include "agent/api/exec/exec_stream.h"

#include "agent/api/exec/node_session.h"
#include "agent/codec/exec_bodies.h"
#include "agent/codec/json_bodies.h"
#include "agent/http/websocket.h"

namespace picket::agent {
namespace {

class ExecStream : public std::enable_shared_from_this<ExecStream> {
 public:
  ExecStream(Service& service, ExecOptions options, std::shared_ptr<Responder> responder)
      : options_(std::move(options)),
        responder_(std::move(responder)),
        session_(
            options_.attachment
                ? std::make_shared<NodeSession>(options_.attachment, options_.node, options_.task, responder_)
                : std::make_shared<NodeSession>(service, options_.node, options_.task, responder_)) {}

  void begin() {
    if (responder_->gone()) return;
    const std::weak_ptr<ExecStream> self = weak_from_this();
    responder_->upgrade(options_.handshake, while_alive(self, &ExecStream::release));
    responder_->after(kTick, std::bind_front(&ExecStream::tick, shared_from_this()));
    session_->open(options_.command,
                   {while_alive(self, &ExecStream::on_opened), while_alive(self, &ExecStream::on_output),
                    while_alive(self, &ExecStream::on_written), while_alive(self, &ExecStream::conclude)});
    listen();
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr Duration kTick{1'000};
  static constexpr Duration kSizeWait{500};          // A program asks for its terminal's size as it starts.
  static constexpr Duration kCloseTimeout{600'000};  // For a client to read to the end and say goodbye.

  void on_opened() {
    if (!options_.command.terminal) return session_->start();
    responder_->after(kSizeWait, std::bind_front(&NodeSession::start, session_));
  }

  void on_output(const platform::ExecAnswer& answer, std::function<void()> read_more) {
    std::string frames;
    if (options_.wants_out && !answer.out.empty())
      frames += channel_frame(Sender::kServer, Channel::kStdout, answer.out);
    if (options_.wants_err && !answer.err.empty())
      frames += channel_frame(Sender::kServer, Channel::kStderr, answer.err);
    responder_->write(std::move(frames), std::move(read_more));
  }

  void on_written() {
    session_->start();
    listen();
  }

  void listen() {
    if (closed_ || session_->is_full() || std::exchange(listening_, true)) return;
    responder_->receive(while_alive(weak_from_this(), &ExecStream::on_bytes));
  }

  void on_bytes(const std::string& bytes) {
    listening_ = false;
    if (closed_) return;
    const Result<> taken = take_frames(bytes);
    if (!taken) {
      conclude(sched::refuse(sched::Reason::kBadRequest, taken.error().message));
      return close_connection();
    }
    session_->flush();
    listen();
  }

  Result<> take_frames(const std::string& bytes) {
    for (const ChannelReader::Piece& piece : PICKET_TRY(frames_.feed(bytes))) {
      if (piece.opcode == Opcode::kClose) close_connection();
      if (piece.opcode == Opcode::kPing) pong(piece.bytes);
      if (piece.opcode != Opcode::kBinary || over_at_) continue;
      if (piece.channel == Channel::kResize)
        session_->resize(PICKET_TRY(read_terminal_size_body(piece.bytes)));
      if (!options_.command.input) continue;
      if (piece.channel == Channel::kStdin) session_->write(piece.bytes);
      if (piece.channel != Channel::kClose || static_cast<Channel>(piece.bytes.front()) != Channel::kStdin)
        continue;
      if (options_.command.terminal) session_->write("\x04");  // A terminal has no end but Ctrl-D.
      session_->close_input();
    }
    return {};
  }

  // It also keeps this stream alive for as long as the client stays.
  void tick() {
    if (closed_) return;
    if (over_at_ && Clock::now() - *over_at_ > kCloseTimeout) return close_connection();
    // While its input waits, neither a client's pings nor its leaving can be read.
    pong("");
    session_->renew();
    responder_->after(kTick, std::bind_front(&ExecStream::tick, shared_from_this()));
  }

  // Only the latest ping is owed an answer, so a client that does not read cannot pile them up.
  void pong(const std::string& payload) {
    if (over_at_) return;
    if (std::exchange(ponging_, true)) {
      if (!payload.empty()) next_pong_ = payload;
      return;
    }
    responder_->write(websocket_frame(Sender::kServer, Opcode::kPong, payload), [self = shared_from_this()] {
      self->ponging_ = false;
      if (!self->next_pong_.empty()) self->pong(std::exchange(self->next_pong_, {}));
    });
  }

  // The connection stays open, since to close it on unread input would reset it and lose the last output.
  void conclude(const sched::Verdict<std::int32_t>& exit_code) {
    if (over_at_) return;
    const std::string status = exit_code
                                   ? exit_body(*exit_code)
                                   : refusal_body(exit_code.error(), http_status(exit_code.error().reason));
    responder_->write(channel_frame(Sender::kServer, Channel::kStatus, status), nullptr);
    send_close_frame();
    listen();
  }

  void send_close_frame() {
    if (!over_at_)
      responder_->write(websocket_frame(Sender::kServer, Opcode::kClose, kNormalClosure), nullptr);
    release();
  }

  void close_connection() {
    send_close_frame();
    if (!std::exchange(closed_, true)) responder_->end();
  }

  void release() {
    if (!over_at_) over_at_ = Clock::now();
    session_->release();
  }

  const ExecOptions options_;
  const std::shared_ptr<Responder> responder_;
  const std::shared_ptr<NodeSession> session_;
  std::optional<Clock::time_point> over_at_;  // Since then nothing is sent to the client or to the command.
  bool closed_ = false;                       // Nor read from the client.

  ChannelReader frames_{Sender::kClient};
  bool listening_ = false;
  bool ponging_ = false;
  std::string next_pong_;
};

}  // namespace

void stream_exec(Service& service, ExecOptions options, std::shared_ptr<Responder> responder) {
  std::make_shared<ExecStream>(service, std::move(options), std::move(responder))->begin();
}

}  // namespace picket::agent
