#include "tests/platform/rig.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <future>
#include <stdexcept>
#include <thread>

#include "base/text.h"
#include "platform/linux/cgroup_tree.h"
#include "platform/linux/host.h"
#include "platform/state/pod_directory.h"
#include "platform/teardown/process_listing.h"

namespace picket::platform {
namespace {

bool reap_all() {
  pid_t pid = 0;
  while ((pid = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
  return pid < 0;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  for (const Instant deadline = boot_time() + kPatience; boot_time() < deadline;
       std::this_thread::sleep_for(5ms)) {
    if (condition()) return true;
  }
  return false;
}

bool known_to_kernel(Pid pid) { return read_task(pid).has_value(); }

Order shell(std::string_view id, std::string script) {
  return {
      .spec = {.id = PodId(id), .containers = {{.name = "main", .argv = {"sh", "-c", std::move(script)}}}},
      .goal = Goal::kRunning};
}

Order stopped(Order order, Duration grace) {
  order.goal = Goal::kStopped;
  order.grace = grace;
  return order;
}

Outsider::Outsider(const std::function<void()>& body) : pid_(fork()) {
  if (pid_.value < 0) throw std::runtime_error("cannot fork");
  if (pid_) return;
  body();
  _exit(0);
}

Outsider::~Outsider() {
  if (pid_) end(SIGKILL);
}

int Outsider::end(int signal) {
  int status = 0;
  kill(pid_.value, signal);
  waitpid(std::exchange(pid_, {}).value, &status, 0);
  return status;
}

void Rig::SetUp() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // So that whatever a test leaks stays its descendant.
  umask(077);
  options_.instance = "test-" + to_hex(random_bytes(6));
  options_.stuck_after = 300ms;
  top_ = "/tmp/picket-" + options_.instance;
  options_.data_dir = top_ + "/" + std::string(120, 'd');  // Too long for a socket's address.
  ASSERT_TRUE(make_directory(top_, 0711) && make_directory(options_.data_dir, 0700));
  // A copy, since an ordinary user may not be able to reach the build folder.
  hold_ = top_ + "/hold";
  std::filesystem::copy_file(PICKET_HOLD, hold_);
  ASSERT_EQ(chmod(hold_.c_str(), 0755), 0);
}

void Rig::TearDown() {
  close();
  open();  // Knowing no pod, it ends them all.
  const std::string pods = options_.data_dir + "/pods";
  EXPECT_TRUE(eventually([&] { return list_subdirectories(pods).value().empty(); })) << "files are left";
  close();
  if (dropped_root_) {
    ASSERT_TRUE(setresuid(0, 0, 0) == 0 && setresgid(0, 0, 0) == 0);
    prctl(PR_SET_DUMPABLE, 1);
  }
  if (!eventually(reap_all)) {
    ADD_FAILURE() << "processes are left";
    std::ignore = signal_all({.monitor = read_task(Pid(getpid()))->process}, SIGKILL);
    eventually(reap_all);
  }
  for (const Cgroup& left : cgroups()) ADD_FAILURE() << left.directory << " is left: " << bool(left.remove());
  EXPECT_TRUE(PodDirectory{top_}.remove());
}

void Rig::become_ordinary_user() {
  ASSERT_EQ(chown(options_.data_dir.c_str(), kNobody, kNobody), 0);
  ASSERT_TRUE(setresgid(kNobody, kNobody, 0) == 0 && setresuid(kNobody, kNobody, 0) == 0);
  prctl(PR_SET_DUMPABLE, 1);
  dropped_root_ = true;
}

void Rig::open(std::vector<Order> known) {
  close();  // A spawner that is forked beside threads may inherit a held lock.
  states_.clear();
  auto opened =
      Supervisor::open(Spawner::start().value(), options_, std::move(known), [this](PodState state) {
        const std::lock_guard lock(mutex_);
        states_[state.id].push_back(std::move(state));
        changed_.notify_all();
      });
  if (!opened) throw std::runtime_error(opened.error().message);
  supervisor_ = std::move(*opened);
}

void Rig::close() { supervisor_.reset(); }

PodState Rig::await(const Order& pod, const std::function<bool(const PodState&)>& condition) {
  std::unique_lock lock(mutex_);
  const std::vector<PodState>& seen = states_[pod.spec.id];
  if (changed_.wait_for(lock, kPatience, [&] { return std::ranges::any_of(seen, condition); })) {
    return *std::ranges::find_if(seen, condition);
  }
  throw std::runtime_error(seen.empty()
                               ? "the pod was never reported"
                               : fmt::format("the pod stayed in stage {}: {}",
                                             static_cast<int>(seen.back().stage), seen.back().message));
}

PodState Rig::await(const Order& pod, Stage stage) {
  return await(pod, [&](const PodState& state) { return state.stage == stage; });
}

Pid Rig::start_until_ready(const Order& pod) {
  supervisor_->order(pod);
  EXPECT_TRUE(eventually([&] { return output(pod).find("ready\n") != std::string::npos; }));
  return await(pod, Stage::kRunning).containers.at(0).pid;
}

Exit Rig::run(const Order& pod) {
  supervisor_->order(pod);
  return await(pod, Stage::kGone).containers.at(0).exit.value();
}

std::vector<PodState> Rig::reports(const Order& pod) {
  const std::lock_guard lock(mutex_);
  return states_[pod.spec.id];
}

std::vector<Stage> Rig::stages(const Order& pod) {
  const std::lock_guard lock(mutex_);
  std::vector<Stage> seen;
  for (const PodState& state : states_[pod.spec.id]) {
    if (seen.empty() || seen.back() != state.stage) seen.push_back(state.stage);
  }
  return seen;
}

Result<Output> Rig::read(const Order& pod, OutputCursor from, Duration wait, const std::string& container) {
  const auto answer = std::make_shared<std::promise<Result<Output>>>();
  std::future<Result<Output>> result = answer->get_future();
  supervisor_->read_output(pod.spec.id, container, from, wait,
                           [answer](Result<Output> output) { answer->set_value(std::move(output)); });
  if (result.wait_for(kPatience) != std::future_status::ready)
    throw std::runtime_error("a read went unanswered");
  return result.get();
}

std::string Rig::output(const Order& pod, Stream stream, const std::string& container) {
  std::string text;
  Output part;
  do {
    part = read(pod, part.next, 0ms, container).value();
    for (const OutputChunk& chunk : part.chunks) {
      if (chunk.stream == stream) text += chunk.bytes;
    }
  } while (!part.chunks.empty());
  return text;
}

Order Rig::traceable(Order pod) const {
  std::vector<std::string>& argv = pod.spec.containers[0].argv;
  argv.insert(argv.begin(), {hold_, "traceable", "--"});
  return pod;
}

Outsider Rig::trace(Pid tracee) const {
  const Pipe said = Pipe::open().value();
  const std::string target = std::to_string(tracee.value);
  const std::vector<const char*> argv = {"hold", "trace", target.c_str(), "120", nullptr};
  Outsider tracer([&] {
    dup2(said.write.get(), STDOUT_FILENO);
    signal(SIGPIPE, SIG_IGN);
    execv(hold_.c_str(), const_cast<char**>(argv.data()));
  });
  pollfd ready{said.read.get(), POLLIN};
  if (poll(&ready, 1, kPatience.count()) != 1) throw std::runtime_error("hold did not seize the process");
  return tracer;
}

std::vector<Cgroup> Rig::cgroups(const std::string& beneath) const {
  std::vector<Cgroup> found;
  for (const Cgroup& own : locate_cgroups(read_file("/proc/self/mountinfo").value(),
                                          read_file("/proc/self/cgroup").value(), "")) {
    Cgroup cgroup = own.child("picket-" + options_.instance + beneath);
    if (exists(cgroup.directory)) found.push_back(std::move(cgroup));
  }
  return found;
}

bool Rig::enforces(std::string_view controller) const {
  return std::ranges::none_of(supervisor_->shortfalls(), [&](const std::string& sentence) {
    return sentence.find(controller) != std::string::npos;
  });
}

std::string Rig::path(const Order& pod, std::string_view file) const {
  return fmt::format("{}/pods/{}/{}", options_.data_dir, pod.spec.id, file);
}

void Rig::go(const Order& pod) const { ASSERT_TRUE(open_file(path(pod, "scratch/go"), O_WRONLY | O_CREAT)); }

void AnyUser::SetUp() {
  Rig::SetUp();
  if (GetParam() && geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  if (GetParam()) become_ordinary_user();
  open();
}

}  // namespace picket::platform
