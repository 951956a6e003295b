#include "platform/spawner.h"

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/log.h"
#include "base/text.h"
#include "platform/monitor.h"

namespace picket::platform {
namespace {

constexpr const char* kSpawnerName = "picket-spawner";
constexpr std::size_t kTitleRoom = 64;

using Descriptors = std::array<int, 2>;  // A memory file that holds the Launch, and the listener.

// One byte, which carries the descriptors.
struct Request {
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Descriptors))> control{};
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

// Replaces the agent's command line, which may hold a join token and would make `ps` show many agents.
void set_title(const std::string& title, std::size_t room) {
  prctl(PR_SET_NAME, title.substr(0, title.find(' ')).c_str());
  if (room == 0) return;
  std::memset(program_invocation_name, 0, room);
  title.copy(program_invocation_name, room - 1);
}

// Leaves the agent's session, directory and descriptors, all but `socket`, and returns that one's new number.
Fd detach(int socket) {
  setsid();
  std::ignore = chdir("/");
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);

  Fd kept(fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  const int null = open("/dev/null", O_RDWR);
  DIR* open_files = opendir("/proc/self/fd");
  if (!kept || null < 0 || !open_files) _exit(EXIT_FAILURE);
  while (const dirent* entry = readdir(open_files)) {
    const int number = parse_integer<int>(entry->d_name).value_or(null);
    if (number != null && number != kept.get() && number != dirfd(open_files)) close(number);
  }
  closedir(open_files);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, standard);
  if (null > STDERR_FILENO) close(null);
  return kept;
}

Result<> become_monitor(Fd launch_file, Fd listener, std::size_t title_room) {
  signal(SIGCHLD, SIG_DFL);
  Launch launch = PICKET_TRY(read_all(launch_file).and_then(decode_launch));
  launch_file = {};
  set_title("picket-monitor " + launch.directory.substr(launch.directory.rfind('/') + 1), title_room);
  return run_monitor(std::move(launch), std::move(listener));
}

[[noreturn]] void serve(Fd socket) {
  const std::size_t title_room = read_file("/proc/self/cmdline").value_or("").size();
  set_title(kSpawnerName, title_room);
  signal(SIGCHLD, SIG_IGN);  // The kernel reaps the monitors.
  for (;;) {
    Request request;
    if (TEMP_FAILURE_RETRY(recvmsg(socket.get(), &request.header, MSG_CMSG_CLOEXEC)) <= 0)
      _exit(EXIT_SUCCESS);
    const cmsghdr* rights = CMSG_FIRSTHDR(&request.header);
    if (!rights) continue;
    Descriptors received = {-1, -1};
    std::memcpy(received.data(), CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    Fd launch_file(received[0]);
    Fd listener(received[1]);
    if (listener && fork() == 0) {
      socket = {};
      setsid();
      _exit(become_monitor(std::move(launch_file), std::move(listener), title_room) ? EXIT_SUCCESS
                                                                                    : EXIT_FAILURE);
    }
  }
}

Result<std::pair<Fd, Fd>> open_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0) {
    return fail(Error::from_errno("starting the spawner"));
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

}  // namespace

Result<Spawner> Spawner::start() {
  auto [ours, theirs] = PICKET_TRY(open_socket_pair());
  const pid_t pid = fork();
  if (pid < 0) return fail(Error::from_errno("starting the spawner"));
  if (pid == 0) serve(detach(theirs.get()));
  return Spawner(Pid(pid), std::move(ours));
}

void Spawner::serve_if_named(std::string_view argv0) {
  if (argv0 == kSpawnerName) serve(detach(STDIN_FILENO));
}

Spawner::Spawner(Pid pid, Fd socket) : pid_(pid), socket_(std::move(socket)) {
  getrlimit(RLIMIT_NOFILE, &open_files_);
}

Result<> Spawner::replace() {
  auto [ours, theirs] = PICKET_TRY(open_socket_pair());
  std::string name = kSpawnerName;
  std::string room(kTitleRoom, ' ');
  const std::array<char*, 3> argv = {name.data(), room.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  pid_t pid = 0;
  // This link holds even after an upgrade has replaced the file.
  const int code = posix_spawn(&pid, "/proc/self/exe", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return fail(Error::from_errno("replacing picket-spawner", code));

  TEMP_FAILURE_RETRY(waitpid(std::exchange(pid_, Pid(pid)).value, nullptr, 0));
  socket_ = std::move(ours);
  prlimit(pid, RLIMIT_NOFILE, &open_files_, nullptr);
  for (const Cgroup& cgroup : cgroups_)
    PICKET_TRY(write_setting(cgroup.file("cgroup.procs"), std::to_string(pid)));
  log::warning("picket-spawner died, and was replaced");
  return {};
}

Spawner::~Spawner() {
  if (!socket_) return;
  shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(pid_.value, nullptr, 0));
}

Result<> Spawner::spawn(std::string_view launch, const Fd& listener) {
  const Fd launch_file(memfd_create("launch", MFD_CLOEXEC));
  if (!launch_file || pwrite(launch_file.get(), launch.data(), launch.size(), 0) != std::ssize(launch)) {
    return fail(Error::from_errno("passing the pod to its monitor"));
  }
  const Descriptors sent = {launch_file.get(), listener.get()};
  Request request;
  cmsghdr* rights = CMSG_FIRSTHDR(&request.header);
  rights->cmsg_len = CMSG_LEN(sizeof sent);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), sent.data(), sizeof sent);
  const std::lock_guard lock(*mutex_);
  const auto pass = [&] {
    return TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &request.header, MSG_NOSIGNAL)) >= 0;
  };
  if (pass()) return {};
  if (errno == EPIPE || errno == ECONNRESET) {
    PICKET_TRY(replace());
    if (pass()) return {};
  }
  return fail(Error::from_errno("passing the pod to its monitor"));
}

}  // namespace picket::platform
