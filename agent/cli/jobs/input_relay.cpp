#include "agent/cli/jobs/input_relay.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "platform/linux/file.h"
#include "platform/spec/exec_call.h"

namespace picket::agent {
namespace {

constexpr Duration kRerunCheckInterval{1'000};
constexpr Duration kForegroundCheckInterval{200};
constexpr std::chrono::seconds kInputTimeout = std::chrono::hours(24 * 20);  // The most that poll() takes.

// Nothing if none came in `wait`, and empty at the end of the input.
Result<std::optional<std::string>> read_input_piece(Duration wait) {
  pollfd input{STDIN_FILENO, POLLIN};
  if (poll(&input, 1, static_cast<int>(wait.count())) <= 0) return std::nullopt;
  std::array<char, platform::kMaxExecPiece> bytes;
  const ssize_t size = read(STDIN_FILENO, bytes.data(), bytes.size());
  if (size >= 0) return std::string(bytes.data(), static_cast<std::size_t>(size));
  const int code = errno;
  if (code == EAGAIN || code == EINTR) return std::nullopt;
  if (code != EIO || isatty(STDIN_FILENO) == 0)
    return fail(Error::from_errno("cannot read standard input", code));
  std::this_thread::sleep_for(kForegroundCheckInterval);  // In the background, what is typed is the shell's.
  return std::nullopt;
}

// A pipe or a file must arrive whole, so its members are told of it at once, and then for as long as it
// lasts. A terminal that nobody types at costs no call.
Result<> relay_input(Client& client, const InputRelay::Options& options) {
  const bool leased = isatty(STDIN_FILENO) == 0;
  const bool repeats = leased || options.may_rerun;
  const Duration interval = options.may_rerun ? kRerunCheckInterval : platform::kInputLease / 10;
  Duration wait = leased ? Duration(0) : interval;
  std::int64_t offset = 0;
  for (bool ended = false; !ended || options.may_rerun; wait = interval) {
    std::optional<std::string> piece;
    if (ended) {
      std::this_thread::sleep_for(wait);
    } else {
      piece = PICKET_TRY(read_input_piece(wait));
      ended = piece && piece->empty();
    }
    if (!piece && !repeats) continue;
    const std::string bytes = std::move(piece).value_or("");
    const std::string target =
        fmt::format("{}&offset={}&last={}&leased={}", options.target, offset, ended, leased);
    HttpAnswer answer;
    while ((answer = PICKET_TRY(client.call("POST", target, bytes))).is_retryable())
      std::this_thread::sleep_for(kRerunCheckInterval);
    if (answer.is(sched::Reason::kNotFound)) return {};
    if (answer.refusal) return fail(answer.refusal->message);
    offset += std::ssize(bytes);
  }
  return {};
}

}  // namespace

bool has_input() {
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) < 0 || (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)))
    return false;
  pollfd input{STDIN_FILENO, POLLIN};
  return !S_ISFIFO(status.st_mode) || poll(&input, 1, 0) <= 0 || input.revents != POLLHUP;
}

Result<> InputRelay::start(const Options& options) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return fail(Error::from_errno("cannot pass on standard input"));
  child_ = child;
  if (child > 0) return {};

  if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent) _exit(EXIT_FAILURE);
  for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGTTIN}) std::signal(each, SIG_IGN);
  platform::close_all_but({});
  Client client(options.socket, kInputTimeout);
  if (const Result<> relayed = relay_input(client, options); !relayed)
    options.on_failure(client, relayed.error());
  _exit(EXIT_SUCCESS);
}

InputRelay::~InputRelay() {
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

}  // namespace picket::agent
