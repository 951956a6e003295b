#include "platform/exec/standard_input.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "platform/linux/host.h"
#include "platform/linux/packet_socket.h"

namespace picket::platform {
namespace {

constexpr std::string_view kInputTaken =
    "+";  // Then the offset, if asked for. Any other answer says why not.
constexpr Duration kInputWait{1'000};

}  // namespace

Result<Pipe> open_input_pipe() {
  Pipe pipe = PICKET_TRY(Pipe::open());
  fcntl(pipe.read.get(), F_SETFL, 0);
  fcntl(pipe.write.get(), F_SETFL, O_NONBLOCK);
  return pipe;
}

bool pass_input(const ExecWrite& piece, Fd& pipe, Bytes& written) {
  const Bytes end(piece.at.value + std::ssize(piece.bytes));
  while (pipe && written < end) {
    const auto left =
        std::string_view(piece.bytes).substr(static_cast<std::size_t>(written.value - piece.at.value));
    const ssize_t size = write(pipe.get(), left.data(), left.size());
    if (size > 0) {
      written.value += size;
    } else if (pollfd hung_up{pipe.get(), 0}; errno == EAGAIN && poll(&hung_up, 1, 0) == 0) {
      return false;
    } else {
      pipe = {};
    }
  }
  if (piece.last) pipe = {};
  written = std::max(written, end);
  return true;
}

Result<Fd> ContainerInput::open() {
  Pipe pipe = PICKET_TRY(open_input_pipe());
  begin_run(std::move(pipe.write));
  return std::move(pipe.read);
}

void ContainerInput::open_terminal(const Fd& master) {
  begin_run(Fd(fcntl(master.get(), F_DUPFD_CLOEXEC, 0)));
}

void ContainerInput::begin_run(Fd writable) {
  pipe_ = std::move(writable);
  written_ = {};
  opened_ = true;
  ended_ = lost_ = false;
}

void ContainerInput::close() {
  pipe_ = {};
  lease_ends_at_.reset();
  ended_ = true;
}

void ContainerInput::offer(ExecWrite piece, Fd reply, bool asks_offset) {
  asks_offset_ = asks_offset;
  piece_ = std::move(piece);
  reply_ = std::move(reply);
}

void ContainerInput::advance() {
  if (!reply_) return;
  if (ended_ || (lost_ && piece_.bytes.empty())) return answer_taken();
  if (lost_) return answer("its standard input closed when its monitor was lost");
  if (!opened_) return;
  if (piece_.at > written_ || piece_.at < Bytes())
    return answer("it has started again, and the input that its last run read cannot be passed twice");
  if (piece_.size && pipe_) {
    const winsize size{piece_.size->rows, piece_.size->columns};
    ioctl(pipe_.get(), TIOCSWINSZ, &size);
  }
  if (pass_input(piece_, pipe_, written_)) answer_taken();
}

// A container that has been sent nothing, or has left some unread, may have no use for its input.
bool ContainerInput::is_newly_abandoned(Instant now) {
  if (!pipe_ || !lease_ends_at_ || now < *lease_ends_at_) return false;
  int unread = 0;
  const bool starves = written_ && ioctl(pipe_.get(), FIONREAD, &unread) == 0 && unread == 0;
  lease_ends_at_ = starves || !written_ ? Instant::max() : now + kInputLease;
  return starves;
}

Instant ContainerInput::watch(std::vector<pollfd>& watched) const {
  if (reply_ && pipe_) watched.push_back({pipe_.get(), POLLOUT});
  return pipe_ ? lease_ends_at_.value_or(Instant::max()) : Instant::max();
}

void ContainerInput::answer_taken() {
  answer(asks_offset_ ? fmt::format("{}{}", kInputTaken, written_.value) : std::string(kInputTaken));
}

void ContainerInput::answer(std::string_view text) {
  std::ignore = send_packet(std::exchange(reply_, {}), text);
  piece_ = {};
}

void await_input_answer(EventLoop& loop, Fd reply, OnExecAnswer done) {
  struct Wait {
    Fd reply;
    OnExecAnswer done;
    EventLoop::Timer timer;
  };
  const auto wait = std::make_shared<Wait>(Wait{std::move(reply), std::move(done)});
  const auto on_ready = [&loop, wait] {
    loop.cancel(wait->timer);
    loop.unwatch(wait->reply);
    const std::optional<std::string> answer = receive_packet(wait->reply).value_or(std::nullopt);
    if (!answer) return wait->done(ExecAnswer());
    if (!answer->starts_with(kInputTaken)) return wait->done(fail(*answer));
    const Bytes written(parse_integer<std::int64_t>(answer->substr(kInputTaken.size())).value_or(0));
    wait->done(ExecAnswer{.written = written, .taken = true});
  };
  wait->timer = loop.at(boot_time() + kInputWait, on_ready);
  std::ignore = loop.watch(wait->reply, on_ready);  // Failing that, the timer reads the answer.
}

}  // namespace picket::platform
