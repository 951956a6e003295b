#include "agent/cli/jobs/exec_relay.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "agent/cli/common/terminal.h"
#include "agent/codec/exec_bodies.h"
#include "agent/http/websocket.h"
#include "platform/linux/file.h"

namespace picket::agent {
namespace {

// While it lives, keys reach the command as they are typed. Signals that would end this process with its
// terminal left so are read from signals(), as is a change of size.
class RawTerminal {
 public:
  RawTerminal() {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int each : {SIGWINCH, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE}) sigaddset(&taken, each);
    sigprocmask(SIG_BLOCK, &taken, &mask_);
    signals_ = platform::Fd(signalfd(-1, &taken, SFD_CLOEXEC));
    tcgetattr(STDIN_FILENO, &settings_);
    termios raw = settings_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawTerminal(const RawTerminal&) = delete;
  ~RawTerminal() {
    tcsetattr(STDIN_FILENO, TCSADRAIN, &settings_);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

  [[nodiscard]] int signals() const { return signals_.get(); }

 private:
  termios settings_{};
  sigset_t mask_{};
  platform::Fd signals_;
};

class ExecRelay {
 public:
  ExecRelay(int socket, bool input, bool terminal) : socket_(socket), input_(input) {
    if (!terminal) return;
    terminal_.emplace();
    send_size();
  }

  Result<int> run(std::string_view early) {
    PICKET_TRY(take(early));
    while (!status_) {
      // Sending never blocks, since the command may read no more until its output is taken.
      std::array<pollfd, 3> watched{{{socket_, static_cast<short>(POLLIN | (unsent_.empty() ? 0 : POLLOUT))},
                                     {input_ && unsent_.empty() ? STDIN_FILENO : -1, POLLIN},
                                     {terminal_ ? terminal_->signals() : -1, POLLIN}}};
      if (poll(watched.data(), watched.size(), -1) < 0) continue;
      if (watched[2].revents != 0) take_signal();
      if (watched[1].revents != 0) PICKET_TRY(read_input());
      if (!unsent_.empty()) flush();
      if ((watched[0].revents & ~POLLOUT) != 0) PICKET_TRY(read_socket());
    }
    return *status_;
  }

 private:
  void send_size() {
    winsize size{};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    unsent_ +=
        channel_frame(Sender::kClient, Channel::kResize, terminal_size_body({size.ws_col, size.ws_row}));
  }

  void take_signal() {
    signalfd_siginfo signal{};
    if (read(terminal_->signals(), &signal, sizeof signal) <= 0) return;
    if (signal.ssi_signo == SIGWINCH) return send_size();
    status_ = 128 + static_cast<int>(signal.ssi_signo);
  }

  Result<> read_input() {
    const ssize_t size = read(STDIN_FILENO, buffer_.data(), buffer_.size());
    if (size < 0 && errno == EAGAIN) return {};
    if (size < 0) return fail(Error::from_errno("cannot read standard input"));
    input_ = size > 0;
    unsent_ += input_ ? channel_frame(Sender::kClient, Channel::kStdin,
                                      {buffer_.data(), static_cast<std::size_t>(size)})
                      : channel_frame(Sender::kClient, Channel::kClose,
                                      std::string(1, static_cast<char>(Channel::kStdin)));
    return {};
  }

  // If the agent has gone, reading tells.
  void flush() {
    const ssize_t sent = send(socket_, unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  }

  Result<> read_socket() {
    const ssize_t size = read(socket_, buffer_.data(), buffer_.size());
    if (size <= 0) return fail("lost the connection to the agent, which ends the command");
    return take({buffer_.data(), static_cast<std::size_t>(size)});
  }

  Result<> take(std::string_view bytes) {
    for (const ChannelReader::Piece& piece : PICKET_TRY(frames_.feed(bytes))) {
      if (piece.opcode != Opcode::kBinary) continue;
      if (piece.channel == Channel::kStatus) {
        status_ = PICKET_TRY(read_exit_body(piece.bytes));
      } else if (!write_all(piece.channel == Channel::kStderr ? STDERR_FILENO : STDOUT_FILENO, piece.bytes)) {
        return fail(Error::from_errno("cannot write the command's output"));
      }
    }
    return {};
  }

  const int socket_;
  bool input_;
  std::optional<RawTerminal> terminal_;
  ChannelReader frames_{Sender::kServer};
  std::array<char, platform::kMaxExecPiece> buffer_{};
  std::string unsent_;
  std::optional<int> status_;
};

}  // namespace

Result<int> relay_exec(const Client::WebSocket& socket, bool input, bool terminal) {
  return ExecRelay(socket.fd, input, terminal).run(socket.early);
}

}  // namespace picket::agent
