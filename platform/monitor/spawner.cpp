#include "platform/monitor/spawner.h"

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/log.h"
#include "base/text.h"
#include "platform/linux/packet_socket.h"
#include "platform/linux/user_isolation.h"
#include "platform/monitor/monitor.h"
#include "platform/seccomp/filter.h"

namespace picket::platform {
namespace {

constexpr const char* kSpawnerName = "picket-spawner";
constexpr std::size_t kTitleRoom = 64;
constexpr std::string_view kForTenant = "tenant";
constexpr std::string_view kForAdmin = "admin";
constexpr std::string_view kForNames = "names";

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

// Pod ids share a prefix, so the title keeps the end of the id.
std::string monitor_title(std::string_view directory, std::size_t room) {
  std::string title = "picket-monitor ";
  const std::string_view id = directory.substr(directory.rfind('/') + 1);
  const std::size_t fits = std::min(id.size(), room - std::min(room, title.size() + 1));
  return title.append(id.substr(id.size() - fits));
}

Result<> become_monitor(Fd launch_file, Fd listener, Fd tenant_namespace, std::size_t title_room) {
  signal(SIGCHLD, SIG_DFL);
  setsid();
  const Process self = PICKET_TRY(read_task(Pid(getpid()))).process;
  Launch launch = PICKET_TRY(read_all(std::exchange(launch_file, {})).and_then(decode_launch));
  set_title(monitor_title(launch.directory, title_room), title_room);
  return run_monitor(self, std::move(launch), std::move(listener), std::move(tenant_namespace));
}

[[noreturn]] void serve(Fd socket) {
  const std::size_t title_room = read_file("/proc/self/cmdline").value_or("").size();
  set_title(kSpawnerName, title_room);
  signal(SIGCHLD, SIG_IGN);  // The kernel reaps the monitors.
  Fd tenant_namespace;
  for (std::vector<Fd> passed; const auto request = receive_packet(socket, &passed); passed.clear()) {
    if (*request == kForTenant && !tenant_namespace)
      tenant_namespace = make_tenant_namespace().value_or(Fd());
    // Here, so that each monitor inherits the compiled filter.
    if (*request == kForTenant) std::ignore = seccomp_filter_for(Seccomp::kIfInstalled, /*as_root=*/false);
    if (*request == kForNames && passed.size() == 3 && fork() == 0) {
      socket = {};
      tenant_namespace = {};
      set_title("picket-dns", title_room);
      run_name_server({std::move(passed[0]), std::move(passed[1]), std::move(passed[2])});
      _exit(EXIT_FAILURE);
    }
    // Descriptors that the kernel had no room for are missing.
    if (*request == kForNames || passed.size() != 2 || fork() != 0) continue;
    socket = {};
    const Result<> served =
        become_monitor(std::move(passed[0]), std::move(passed[1]), std::move(tenant_namespace), title_room);
    _exit(served ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace

Result<Spawner> Spawner::start() {
  auto [ours, theirs] = PICKET_TRY(open_packet_pair(/*flags=*/0));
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
  auto [ours, theirs] = PICKET_TRY(open_packet_pair(/*flags=*/0));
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

  // Unless it gets into its cgroups, it ends here, and the next pod tries again.
  Spawner fresh(Pid(pid), std::move(ours));
  prlimit(pid, RLIMIT_NOFILE, &open_files_, nullptr);
  for (const Cgroup& cgroup : cgroups_)
    PICKET_TRY(write_setting(cgroup.file("cgroup.procs"), std::to_string(pid)));
  std::swap(pid_, fresh.pid_);
  std::swap(socket_, fresh.socket_);
  log::warning("picket-spawner died, and was replaced");
  return {};
}

Spawner::~Spawner() {
  if (!socket_) return;
  shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(pid_.value, nullptr, 0));
}

Result<> Spawner::spawn(const Launch& launch, const Fd& listener) {
  const Fd launch_file = PICKET_TRY(memory_file(encode(launch)));
  const bool for_tenant = std::ranges::any_of(launch.containers, &ContainerSpec::confined);
  const Result<> sent = send(for_tenant ? kForTenant : kForAdmin, {launch_file.get(), listener.get()});
  if (!sent) return fail(sent.error().while_doing("passing the pod to its monitor"));
  return {};
}

Result<> Spawner::spawn_name_server(const NameServerSockets& sockets) {
  return send(kForNames, {sockets.control.get(), sockets.udp.get(), sockets.tcp.get()});
}

Result<> Spawner::send(std::string_view request, const std::vector<int>& passed) {
  const std::lock_guard lock(*mutex_);
  Result<> sent = send_packet(socket_, request, passed);
  if (sent || (sent.error().code != EPIPE && sent.error().code != ECONNRESET)) return sent;
  PICKET_TRY(replace());
  return send_packet(socket_, request, passed);
}

}  // namespace picket::platform
