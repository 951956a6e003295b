#include "platform/oci/start.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/text.h"
#include "platform/devices.h"
#include "platform/mounts.h"
#include "platform/oci/cgroups.h"
#include "platform/oci/config.h"
#include "platform/oci/root.h"
#include "platform/oci/runtime.h"

namespace picket::platform::oci {
namespace {

constexpr std::size_t kMaxStartFault = 1024;
constexpr const char* kContainerId = "container";  // Each has a state directory to itself.

// A tenant's image has no say in it.
Result<Identity> find_identity(const ContainerSpec& spec) {
  const Accounts accounts = PICKET_TRY(read_accounts(spec.image.value()));
  if (!spec.confined) return identity_of(spec, accounts);
  if (!spec.user.value_or(UserId())) return fail("a tenant's container cannot run as root");
  Identity tenant{spec.user.value()};
  for (const gid_t group : groups_for(spec)) tenant.more_groups.emplace_back(group);
  tenant.group = tenant.more_groups.front();
  return tenant;
}

// All of the node's, but for those that a container has its own of.
std::vector<DeviceNode> devices_of_node() {
  std::vector<DeviceNode> nodes;
  std::error_code fault;
  for (std::filesystem::recursive_directory_iterator each("/dev", fault), end; each != end;
       each.increment(fault)) {
    const std::string& path = each->path().native();
    if (path == "/dev/pts" || path == "/dev/shm") each.disable_recursion_pending();
    struct stat status{};
    if (path == "/dev/console" || path == "/dev/ptmx" || lstat(path.c_str(), &status) < 0) continue;
    if (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode)) continue;
    nodes.push_back({path, path, S_ISCHR(status.st_mode) ? DeviceType::kCharacter : DeviceType::kBlock,
                     status.st_rdev, "rwm", status.st_mode, status.st_uid, status.st_gid});
  }
  return nodes;
}

std::vector<DeviceNode> devices_for(const ContainerSpec& spec, std::vector<DeviceNode> nodes) {
  for (DeviceNode& node : spec.privileges.privileged ? devices_of_node() : std::vector<DeviceNode>()) {
    if (std::ranges::count(nodes, node.path, &DeviceNode::path) == 0) nodes.push_back(std::move(node));
  }
  return nodes;
}

Result<> write_new(const std::string& path, const std::string& text) {
  PICKET_TRY(open_file(path, O_WRONLY | O_CREAT));
  return write_setting(path, text);
}

std::optional<Pid> read_pid(const std::string& path) {
  const auto number = parse_integer<std::int32_t>(trim(read_file(path).value_or("")));
  return number > 1 ? std::optional(Pid(*number)) : std::nullopt;
}

// One call of the runtime, in a process of its own, whose mounts go when it does.
class Starter {
 public:
  explicit Starter(const ExecRequest& request)
      : request_(request),
        spec_(request.spec),
        pod_{request.scratch.substr(0, request.scratch.rfind('/'))},
        bundle_(pod_, request.index) {}

  Result<Pid> start() {
    leave_monitor();
    call_ = {PICKET_TRY(find_runtime()), bundle_.state(), bundle_.in_memory("log")};
    if (!request_.beside) PICKET_TRY(remove_tree(bundle_.path));
    for (const std::string& path : {bundle_.path, bundle_.path + "/memory"}) {
      if (!exists(path)) PICKET_TRY(make_directory(path, 0700));
    }
    PICKET_TRY(enter_private_mounts());
    PICKET_TRY(mount_at(bundle_.in_memory(), "picket", "tmpfs", 0, "mode=700"));
    program_ = {request_.beside ? spec_.argv : arguments_of(spec_), directory_of(spec_),
                PICKET_TRY(find_identity(spec_)), request_.in != nullptr && isatty(STDIN_FILENO) != 0};
    if (program_.arguments.empty()) return fail("neither the container nor its image has a command");
    return request_.beside ? join() : run();
  }

 private:
  void leave_monitor() const {
    prctl(PR_SET_NAME, "picket-starter");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setsid();
    umask(022);
    if (request_.in != nullptr) dup2(request_.in->get(), STDIN_FILENO);
    dup2(request_.out.get(), STDOUT_FILENO);
    dup2(request_.err.get(), STDERR_FILENO);
    reset_signals();
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, nullptr);
  }

  Result<> check_directory(const std::string& root) {
    if (spec_.confined)
      program_.directory = PICKET_TRY(reach_as_tenant(program_.identity, root, program_.directory));
    return {};
  }

  Result<Pid> run() {
    const DeviceEdits given = PICKET_TRY(locate_devices(spec_.devices));
    const std::vector<DeviceMount> left = PICKET_TRY(build_root(spec_, program_.identity, pod_, bundle_));
    PICKET_TRY(check_directory(bundle_.root()));
    Setup setup{bundle_.root(), kRuntimeCgroup,
                PICKET_TRY(narrow_cgroups(request_.cgroup, request_.index, bundle_)),
                devices_for(spec_, given.nodes)};
    setup.mounts.insert(setup.mounts.end(), left.begin(), left.end());
    PICKET_TRY(write_new(bundle_.in_memory("config.json"), PICKET_TRY(config_json(spec_, program_, setup))));
    call_.words = {"run", "--bundle", bundle_.in_memory()};
    return detach(bundle_.pid_file(Pid(getpid())));
  }

  Result<Pid> join() {
    PICKET_TRY(check_directory(proc_path(request_.beside, "root")));
    PICKET_TRY(narrow_cgroups(request_.cgroup, request_.index, bundle_));
    const std::string process = bundle_.in_memory("process.json");
    PICKET_TRY(write_new(process, PICKET_TRY(process_json(spec_, program_))));
    call_.words = {"exec", "--process", process};
    if (!program_.terminal) return detach(bundle_.in_memory("pid"));
    // The program needs a terminal of the container's own, and the runtime stays to relay that.
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    call_.words.insert(call_.words.end(), {"--tty", kContainerId});
    return fail(become_runtime(call_));
  }

  Result<Pid> detach(const std::string& pid_file) {
    call_.words.insert(call_.words.end(), {"--detach", "--pid-file", pid_file, kContainerId});
    PICKET_TRY(call_runtime(call_));
    // Its word is only a hint: the kernel must agree that this is an orphan of ours.
    const std::optional<Pid> pid = read_pid(pid_file);
    if (!pid || read_task(*pid).value_or(Task()).parent != Pid(getpid()))
      return fail(fmt::format("{} did not name the process that it started", call_.program));
    return *pid;
  }

  const ExecRequest& request_;
  const ContainerSpec& spec_;
  const PodDirectory pod_;
  const Bundle bundle_;
  RuntimeCall call_;
  Program program_;
};

// Were the monitor lost meanwhile, its socket must not seem to listen on.
void close_all_but(const std::vector<int>& kept) {
  std::error_code fault;
  std::vector<int> numbers;
  for (std::filesystem::directory_iterator each("/proc/self/fd", fault), end; each != end;
       each.increment(fault))
    numbers.push_back(parse_integer<int>(each->path().filename().native()).value_or(0));
  for (const int number : numbers) {
    if (number > STDERR_FILENO && std::ranges::count(kept, number) == 0) close(number);
  }
}

}  // namespace

Result<Child> start_in_image(const ExecRequest& request) {
  Pipe fault = PICKET_TRY(Pipe::open());
  Pipe successor = PICKET_TRY(Pipe::open());
  const pid_t pid = fork();
  if (pid < 0) return fail(Error::from_errno("cannot start a process"));
  if (pid > 0) return Child{Pid(pid), std::move(fault.read), std::move(successor.read)};

  close_all_but({fault.write.get(), successor.write.get(), request.out.get(), request.err.get(),
                 request.in != nullptr ? request.in->get() : -1});
  const Result<Pid> started = Starter(request).start();
  if (started) {
    std::ignore = write(successor.write.get(), &started->value, sizeof started->value);
    _exit(EXIT_SUCCESS);
  }
  const std::string& message = started.error().message;
  std::ignore = write(fault.write.get(), message.data(), std::min(message.size(), kMaxStartFault));
  _exit(EXIT_FAILURE);
}

std::optional<Pid> started_by(Pid caller, const PodDirectory& pod, std::size_t container,
                              const PodCgroup& cgroup) {
  const std::optional<Pid> pid = read_pid(Bundle(pod, container).pid_file(caller));
  if (!pid) return std::nullopt;
  const std::string memberships = read_proc(*pid, "cgroup");
  const auto holds_it = [&](const Cgroup& part) { return in_cgroup(memberships, part.path); };
  return std::ranges::any_of(cgroup.parts, holds_it) ? pid : std::nullopt;
}

}  // namespace picket::platform::oci
