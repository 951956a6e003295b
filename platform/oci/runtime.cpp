#include "platform/oci/runtime.h"

#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "platform/linux/child_process.h"
#include "platform/linux/file.h"
#include "platform/linux/host.h"
#include "platform/linux/programs.h"
#include "platform/oci/config.h"
#include "platform/state/container_exit.h"

namespace picket::platform::oci {
namespace {

constexpr std::chrono::seconds kRuntimeTimeout{120};  // As long as a kubelet waits.

std::string search_path() { return fmt::format("{}:{}", own_search_path(), kDefaultPath); }

}  // namespace

std::optional<int> await_exit(pid_t child) {
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  const timespec second{.tv_sec = 1};
  for (const Instant deadline = boot_time() + kRuntimeTimeout; boot_time() < deadline;) {
    if (int status = 0; waitpid(child, &status, WNOHANG) == child) return status;
    sigtimedwait(&child_signal, nullptr, &second);
  }
  return std::nullopt;
}

bool has_only_cgroup_v2() {
  struct statfs top{};
  return statfs("/sys/fs/cgroup", &top) == 0 && top.f_type == CGROUP2_SUPER_MAGIC;
}

Result<std::string> find_runtime() {
  std::optional<std::string> path = find_program("runc", search_path());
  if (!path && has_only_cgroup_v2()) path = find_program("crun", search_path());
  if (!path) return fail("runc is not installed");
  return *path;
}

Result<> call_runtime(const RuntimeCall& call) {
  const Pipe fault = PICKET_TRY(Pipe::open());
  const pid_t child = fork();
  if (child < 0) return fail(Error::from_errno("cannot start a process"));
  if (child == 0) {
    const std::string message = become_runtime(call).message;
    std::ignore = write(fault.write.get(), message.data(), message.size());
    _exit(EXIT_FAILURE);
  }
  const std::optional<int> status = await_exit(child);
  if (!status) return fail(fmt::format("{} did not finish in {} s", call.program, kRuntimeTimeout.count()));
  if (*status == 0) return {};
  std::string why(PIPE_BUF, '\0');
  why.resize(static_cast<std::size_t>(std::max<ssize_t>(0, read(fault.read.get(), why.data(), why.size()))));
  if (why.empty()) why = last_error_in(read_file(call.log).value_or(""));
  if (!why.empty()) return fail(printable(why));
  return fail(fmt::format("{} ended with exit code {}", call.program,
                          exit_from_status(*status, /*oom_killed=*/false).code));
}

Error become_runtime(const RuntimeCall& call) {
  std::vector<std::string> words = {call.program, "--root",       call.state, "--log",
                                    call.log,     "--log-format", "json"};
  words.insert(words.end(), call.words.begin(), call.words.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  // Nothing else of the agent's: with NOTIFY_SOCKET or LISTEN_FDS, a runtime passes them into the container.
  std::string path = "PATH=" + search_path();
  const std::array<char*, 2> environment = {path.data(), nullptr};
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  umask(022);
  reset_signals();
  execve(argv[0], argv.data(), environment.data());
  return Error::from_errno(call.program);
}

}  // namespace picket::platform::oci
