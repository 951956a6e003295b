#include "platform/probes/action_runner.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "base/text.h"
#include "platform/linux/host.h"
#include "platform/state/container_exit.h"

namespace picket::platform {
namespace {

constexpr std::size_t kMaxQuoted = 200;

}  // namespace

void ActionRunner::begin(const Action& action, Duration timeout) {
  action_ = &action;
  began_ = boot_time();
  timeout_ = timeout;
}

std::optional<Result<>> ActionRunner::advance(const StartProgram& start) {
  if (!is_under_way()) return std::nullopt;
  std::optional<Result<>> outcome = tree_kill_ ? std::nullopt : step(start);
  const bool overdue = boot_time() >= began_ + timeout_;
  if (!outcome && overdue && launched_ && child_.pid && child_.in_image && !child_.successor) {
    if (!tree_kill_) tree_kill_.emplace(child_.pid, child_.task_counter);
    if (!tree_kill_->advance()) return std::nullopt;
  }
  if (!outcome && overdue) {
    outcome.emplace(fail(launched_ ? fmt::format("timed out after {} ms", timeout_.count())
                                   : fmt::format("its last try (pid {}) has survived SIGKILL", child_.pid)));
  }
  if (outcome) cancel();
  return outcome;
}

void ActionRunner::cancel() {
  child_.follow();
  // An unreaped child's PID is nobody else's. It leads a group too, unless it has yet to get that far.
  if (child_.pid && launched_) {
    kill(child_.pid.value, SIGKILL);
    kill(-child_.pid.value, SIGKILL);
  }
  action_ = nullptr;
  launched_ = false;
  connection_.reset();
  tree_kill_.reset();
  child_.fault = {};
  wait_status_.reset();
  pipe_ = {};
  quoted_output_.clear();
}

void ActionRunner::on_reaped(Pid child, int wait_status) {
  if (child_.follow() && !launched_)
    kill(-child_.pid.value, SIGKILL);  // The program started just as its attempt was cancelled.
  if (child != child_.pid) return;
  child_.pid = {};
  if (launched_) wait_status_ = wait_status;
}

Instant ActionRunner::watch(std::vector<pollfd>& watched) const {
  if (!is_under_way()) return Instant::max();
  if (tree_kill_) return tree_kill_->due_at();
  if (connection_) watched.push_back(connection_->awaited());
  if (pipe_) watched.push_back({pipe_.get(), POLLIN});
  return began_ + std::min(action_->pause.value_or(timeout_), timeout_);
}

Result<> ActionRunner::launch(const StartProgram& start) {
  if (action_->connects()) {
    connection_ = PICKET_TRY(ProbeConnection::open(action_->connect));
  } else if (output_ == Output::kQuotedOnFailure) {
    Pipe pipe = PICKET_TRY(Pipe::open());
    child_ = PICKET_TRY(start(action_->program, &pipe.write));
    pipe_ = std::move(pipe.read);
  } else {
    child_ = PICKET_TRY(start(action_->program, nullptr));
  }
  launched_ = true;
  return {};
}

std::optional<Result<>> ActionRunner::step(const StartProgram& start) {
  if (action_->pause) {
    launched_ = true;
    return boot_time() >= began_ + *action_->pause ? std::optional(Result<>()) : std::nullopt;
  }
  if (!launched_ && !child_.pid) {
    if (Result<> launched = launch(start); !launched) return launched;
  }
  if (connection_) return connection_->advance();
  read_output();
  return wait_status_ ? std::optional(result_of_exit(*wait_status_)) : std::nullopt;
}

void ActionRunner::read_output() {
  if (!pipe_) return;
  std::array<char, PIPE_BUF> bytes;
  const ssize_t size = read(pipe_.get(), bytes.data(), bytes.size());
  if (size == 0) pipe_ = {};
  if (size > 0)
    quoted_output_.append(bytes.data(),
                          std::min(static_cast<std::size_t>(size), kMaxQuoted - quoted_output_.size()));
}

Result<> ActionRunner::result_of_exit(int wait_status) {
  if (wait_status == 0) return {};
  const std::string fault = read_all(child_.fault).value_or("");
  if (!fault.empty()) return fail(printable(fault));
  const std::string said = printable(trim(quoted_output_));
  return fail(fmt::format("exit code {}{}{}", exit_from_status(wait_status, /*oom_killed=*/false).code,
                          said.empty() ? "" : ": ", said));
}

}  // namespace picket::platform
