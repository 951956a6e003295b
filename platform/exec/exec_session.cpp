#include "platform/exec/exec_session.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "platform/exec/standard_input.h"
#include "platform/linux/host.h"
#include "platform/linux/packet_socket.h"
#include "platform/state/container_exit.h"

namespace picket::platform {
namespace {

constexpr Duration kExecCallWait{1'000};
// What a command left in the background may hold its pipes open for ever. It is heard for this long, and then
// only for as much as the command itself can have left in two pipes of the largest size.
constexpr Duration kLateOutputWait{1'000};
constexpr Bytes kLateOutputMax{2 << 20};

Result<Fd> duplicate(const Fd& file) {
  Fd copy(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) return fail(Error::from_errno("copying a descriptor"));
  return copy;
}

// Closes `from` at its end, which a terminal tells by EIO.
std::string read_piece(Fd& from) {
  if (!from) return {};
  std::array<char, kMaxExecPiece> bytes;
  const ssize_t size = ::read(from.get(), bytes.data(), bytes.size());
  if (size > 0) return {bytes.data(), static_cast<std::size_t>(size)};
  if (size == 0 || errno != EAGAIN) from = {};
  return {};
}

}  // namespace

void ExecSession::Waiter::answer(Result<ExecAnswer> answer) {
  if (done) std::exchange(done, nullptr)(std::move(answer));
}

Result<std::unique_ptr<ExecSession>> ExecSession::open(EventLoop& loop, const ExecOpen& wanted, Owner owner) {
  auto session = std::make_unique<ExecSession>(loop, std::move(owner));
  if (wanted.port) {
    PICKET_TRY(session->open_connection());
  } else {
    PICKET_TRY(wanted.terminal ? session->open_terminal() : session->open_pipes());
  }
  if (!wanted.input) session->ours_.in = {};
  session->renew();
  return session;
}

Result<> ExecSession::open_pipes() {
  Pipe in = PICKET_TRY(open_input_pipe());
  Pipe out = PICKET_TRY(Pipe::open());
  Pipe err = PICKET_TRY(Pipe::open());
  ours_ = {std::move(in.write), std::move(out.read), std::move(err.read)};
  theirs_ = {std::move(in.read), std::move(out.write), std::move(err.write)};
  return {};
}

Result<> ExecSession::open_terminal() {
  Terminal terminal = PICKET_TRY(Terminal::open());
  terminal_ = std::move(terminal.master);
  theirs_.in = std::move(terminal.slave);
  theirs_.out = PICKET_TRY(duplicate(theirs_.in));
  theirs_.err = PICKET_TRY(duplicate(theirs_.in));
  ours_.in = PICKET_TRY(duplicate(terminal_));
  ours_.out = PICKET_TRY(duplicate(terminal_));
  return {};
}

Result<> ExecSession::open_connection() {
  connection_ = PICKET_TRY(owner_.connect());
  ours_.in = PICKET_TRY(duplicate(connection_));
  ours_.out = PICKET_TRY(duplicate(connection_));
  return {};
}

void ExecSession::write(ExecWrite piece, OnExecAnswer done) {
  if (piece.at > written_ || piece.at < Bytes()) return done(fail("some of the command's input was lost"));
  if (piece.size && terminal_) {
    const winsize size{.ws_row = piece.size->rows, .ws_col = piece.size->columns};
    ioctl(terminal_.get(), TIOCSWINSZ, &size);
  }
  writer_.answer(ExecAnswer{.written = written_});
  writer_ = {std::move(done), boot_time() + kExecCallWait};
  input_ = std::move(piece);
  renew();
}

void ExecSession::read(Bytes from, OnExecAnswer done) {
  if (from.value == held_from_.value + held_size().value) {
    held_from_ = from;
    held_ = {};
  }
  if (from != held_from_) return done(fail("some of the command's output was lost"));
  if (theirs_.out) {
    ExecFds theirs = std::move(theirs_);
    const Result<> started = open_packet_pair().and_then([&](std::pair<Fd, Fd> ends) {
      std::tie(ours_.exit_socket, theirs.exit_socket) = std::move(ends);
      return owner_.start(theirs);
    });
    if (!started) outcome_.emplace(fail(started.error()));
  }
  reader_.answer(ExecAnswer());
  reader_ = {std::move(done), boot_time() + kExecCallWait};
  renew();
}

void ExecSession::renew() {
  expires_at_ = boot_time() + kExecLease;
  serve();
}

void ExecSession::answer_waiting_calls() {
  writer_.answer(ExecAnswer{.written = written_});
  reader_.answer(ExecAnswer());
}

void ExecSession::serve() {
  unwatch_all();
  const Instant now = boot_time();
  if (now >= expires_at_) {
    answer_waiting_calls();
    return std::function(owner_.on_expiry)();  // A copy, since it destroys this.
  }
  receive_exit();
  if (writer_ && (pass_input(input_, ours_.in, written_) || now >= writer_.until))
    writer_.answer(ExecAnswer{.written = written_});
  if (connection_ && !ours_.in) shutdown(connection_.get(), SHUT_WR);
  if (reader_ && !held_size()) gather_output();
  if (connection_ && !ours_.out) outcome_ = 0;
  if (!held_size() && is_drained()) {
    reader_.answer(outcome_->map([](std::int32_t code) { return ExecAnswer{.exit_code = code}; }));
  } else if (reader_ && (held_size() || now >= reader_.until)) {
    reader_.answer(held_);
  }
  await();
}

void ExecSession::receive_exit() {
  if (!ours_.exit_socket) return;
  const Result<std::optional<std::string>> packet = receive_packet(ours_.exit_socket);
  if (packet && !*packet) return;
  std::ignore = send_packet(ours_.exit_socket, "heard");
  ours_.exit_socket = {};
  if (outcome_) return;
  const Result<Exit> exit = packet ? decode_exit(**packet) : fail("the pod's monitor was lost");
  outcome_ = exit.and_then([](const Exit& each) -> Result<std::int32_t> {
    if (!each.message.empty()) return fail(each.message);
    return each.code;
  });
  ended_at_ = boot_time();
  read_at_end_ = Bytes(held_from_.value + held_size().value);
}

void ExecSession::gather_output() {
  const bool late = outcome_ && boot_time() >= ended_at_ + kLateOutputWait;
  if (!late || held_from_.value - read_at_end_.value < kLateOutputMax.value)
    held_ = {.out = read_piece(ours_.out), .err = read_piece(ours_.err)};
  if (!late || held_size()) return;
  ours_.out = {};
  ours_.err = {};
}

bool ExecSession::is_drained() const { return outcome_ && !ours_.out && !ours_.err; }

Bytes ExecSession::held_size() const { return Bytes(std::ssize(held_.out) + std::ssize(held_.err)); }

// A descriptor that cannot be watched is still served when its call has waited long enough.
void ExecSession::await() {
  const auto watch = [this](const Fd& file, EventLoop::Ready ready) {
    if (file) std::ignore = loop_.watch(file, [this] { serve(); }, ready);
  };
  Instant wake = expires_at_;
  watch(ours_.exit_socket, EventLoop::Ready::kToRead);
  if (writer_) {
    watch(ours_.in, EventLoop::Ready::kToWrite);
    wake = std::min(wake, writer_.until);
  }
  if (reader_) {
    for (const Fd* each : {&ours_.out, &ours_.err}) watch(*each, EventLoop::Ready::kToRead);
    wake = std::min({wake, reader_.until, outcome_ ? ended_at_ + kLateOutputWait : wake});
  }
  timer_ = loop_.at(wake, [this] { serve(); });
}

void ExecSession::unwatch_all() {
  loop_.cancel(timer_);
  for (const Fd* each : {&ours_.in, &ours_.out, &ours_.err, &ours_.exit_socket}) {
    if (*each) loop_.unwatch(*each);
  }
}

}  // namespace picket::platform
