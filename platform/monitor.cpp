#include "platform/monitor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "platform/census.h"
#include "platform/exec.h"
#include "platform/exit.h"
#include "platform/freezer.h"
#include "platform/host.h"
#include "platform/leftovers.h"
#include "platform/link.h"
#include "platform/output.h"
#include "platform/pidfd.h"
#include "platform/pod_directory.h"
#include "platform/teardown.h"
#include "platform/unreaped.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr int kReadsToEmptyPipe = (1 << 20) / kMaxOutputChunk;  // A pod can grow its pipe to 1 MiB.
constexpr Duration kHeirPollInterval = 100ms;

// The pipes outlast restarts, and the monitor holds both ends, so they never close.
struct Container {
  std::size_t index;
  ContainerRecord* record;
  OutputWriter output;
  Pipe out;
  Pipe err;
  Fd pidfd;
  bool inherited = false;  // An earlier monitor started this run, so it is no child of this one.
  Fd fault;                // Open between fork and exec.
  std::string start_fault;
  std::int64_t earlier_oom_kills = 0;
  Pid session;  // Of its last run.
  Instant started;
  Duration backoff{0};
  std::optional<Instant> start_at;
  Leftovers leftovers;
};

class Monitor {
 public:
  Monitor(Launch launch, Fd listener)
      : launch_(std::move(launch)), directory_{launch_.directory}, listener_(std::move(listener)) {}

  Result<> run() {
    PICKET_TRY(set_up());
    while (!record_.finished) {
      wait();
      if (!serve_agent() && !record_.started) return {};  // The next agent will prepare it afresh.
      for (Container& container : containers_) {
        if (!held_until(container)) capture(container, 1);
        if (container.start_at && *container.start_at <= boot_time()) start(container);
        check_exec(container);
      }
      const bool descendants = reap();
      patrol();
      tear_down(descendants);
      publish();
    }
    return {};
  }

 private:
  Result<> set_up() {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    signals_ = Fd(signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_ || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
      return fail(Error::from_errno("becoming a reaper"));

    std::optional<Record> record = PICKET_TRY(directory_.load());
    if (!record || record->containers.size() != launch_.containers.size())
      return fail("no state to start from");
    record_ = std::move(*record);
    record_.monitor = PICKET_TRY(read_task(Pid(getpid()))).process;
    for (std::size_t index = 0; index < record_.containers.size(); ++index) {
      Pipe out = PICKET_TRY(directory_.open_pipe(index, Stream::kStdout));
      Pipe err = PICKET_TRY(directory_.open_pipe(index, Stream::kStderr));
      containers_.push_back({index, &record_.containers[index], OutputWriter(directory_.output_prefix(index)),
                             std::move(out), std::move(err)});
    }
    for (Container& container : containers_) {
      if (container.record->pid) inherit(container);
    }
    if (record_.started) schedule_starts();  // It takes over from a monitor that was lost.
    return {};
  }

  void inherit(Container& container) {
    heir_ = unsaved_ = container.inherited = true;
    container.pidfd = open_pidfd(container.record->process());
    container.session = container.record->pid;
    container.started = boot_time();
    container.earlier_oom_kills = record_.cgroup.oom_kills();
  }

  // An heir gets no SIGCHLD for what it inherited.
  [[nodiscard]] bool must_poll() const {
    return (record_.kill_at && awaits_orphans()) ||
           std::ranges::any_of(containers_, [](auto& each) { return each.inherited && !each.pidfd; });
  }

  // It sees them as far as SIGKILL. Any that survive it are the agent's to name.
  [[nodiscard]] bool awaits_orphans() const { return heir_ && kill_again_at_ == Instant(); }

  // Looks for what the kernel sends no word of.
  void patrol() {
    if (!record_.started || record_.kill_at || boot_time() < unreaped_.due_at()) return;
    for (Container& container : containers_) check_stalled_exit(container);
    unsaved_ |= unreaped_.look(record_, boot_time());
  }

  void wait() {
    const short writable = report_due() ? POLLOUT : 0;
    std::vector<pollfd> watched = {{link_.get(), static_cast<short>(POLLIN | writable)},
                                   {listener_.get(), POLLIN},
                                   {signals_.get(), POLLIN}};
    Instant wake = record_.kill_at ? std::max(*record_.kill_at, kill_again_at_) : Instant::max();
    if (record_.started && !record_.kill_at) wake = unreaped_.due_at();
    if (must_poll()) wake = std::min(wake, boot_time() + kHeirPollInterval);
    for (const Container& container : containers_) {
      for (const Fd* each : {&container.pidfd, &container.fault}) watched.push_back({each->get(), POLLIN});
      const std::optional<Instant> held = held_until(container);
      if (!held) {
        for (const Pipe* each : {&container.out, &container.err})
          watched.push_back({each->read.get(), POLLIN});
      }
      wake = std::min({wake, container.start_at.value_or(wake), held.value_or(wake)});
    }
    const Duration timeout =
        wake == Instant::max() ? -1ms : std::clamp<Duration>(wake - boot_time(), 0ms, 24h);
    poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
  }

  // Its pipes are left to fill meanwhile. No reader holds up a pod that is being stopped.
  [[nodiscard]] std::optional<Instant> held_until(const Container& container) const {
    return record_.kill_at ? std::nullopt : container.output.held_until(boot_time());
  }

  // Returns whether an agent is connected.
  bool serve_agent() {
    if (Fd link(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)); link) {
      link_ = std::move(link);
      unsent_ = true;
    }
    while (link_) {
      const Result<std::optional<std::string>> packet = receive_packet(link_);
      if (!packet) link_ = {};
      if (!packet || !*packet) break;
      if (const Result<Command> command = decode_command(**packet)) obey(*command);
    }
    return static_cast<bool>(link_);
  }

  void obey(const Command& command) {
    output_awaited_ |= command.await_output;
    if (command.hold && command.hold->container < containers_.size()) {
      containers_[command.hold->container].output.hold(*command.hold, boot_time());
    }
    if (command.kill_at) stop(*command.kill_at);
    if (command.start && !record_.started && !record_.kill_at) {
      record_.started = true;
      std::ignore = directory_.save(record_);
      if (launch_.attached) {
        for (Container& container : containers_) container.output.hold({}, boot_time());
      }
      schedule_starts();
    }
  }

  void schedule_starts() {
    for (Container& container : containers_) {
      if (!container.record->exit && !container.record->pid) container.start_at = boot_time();
    }
  }

  void start(Container& container) {
    ContainerRecord& record = *container.record;
    if (record.last_exit) {
      if (!clear_leftovers(container)) return;
      ++record.restarts;
    }
    container.start_at.reset();
    container.started = boot_time();
    container.earlier_oom_kills = record_.cgroup.oom_kills();
    record.started_at = wall_time();
    unsaved_ = true;
    Result<Child> child = start_process({launch_.containers[container.index], record_.cgroup,
                                         directory_.scratch(launch_.containers, container.index),
                                         container.out.write, container.err.write});
    if (!child) return end(container, start_error(child.error().message));
    const Result<Task> task = read_task(child->pid);
    record.pid = container.session = child->pid;
    record.start_ticks = task ? task->process.started : StartTicks();
    container.pidfd = open_pidfd(child->pid);
    container.fault = std::move(child->fault);
  }

  // Returns whether they are gone, and puts off the start if not. Beside other containers, only the last
  // run's session is known to be its own.
  bool clear_leftovers(Container& container) {
    const bool alone = std::ranges::none_of(record_.containers, [](auto& each) { return bool(each.pid); });
    const std::optional<Leftovers::Wait> wait = container.leftovers.sweep(
        footprint(), alone ? std::nullopt : std::optional(container.session), launch_.stuck_after);
    std::string obstacle;
    if (wait) container.start_at = wait->until;
    if (wait && !wait->obstacle.empty())
      obstacle = "it restarts when its last run is gone. " + wait->obstacle;
    unsaved_ |= std::exchange(container.record->obstacle, obstacle) != obstacle;
    return !wait;
  }

  [[nodiscard]] Footprint footprint() const {
    Footprint footprint{record_.cgroup, record_.monitor};
    for (const Container& container : containers_) {
      if (container.inherited) footprint.known.push_back(container.record->process());
    }
    return footprint;
  }

  static void check_exec(Container& container) {
    if (!container.fault) return;
    std::array<char, PIPE_BUF> message;
    const ssize_t size = read(container.fault.get(), message.data(), message.size());
    if (size > 0) container.start_fault.assign(message.data(), static_cast<std::size_t>(size));
    if (size >= 0) container.fault = {};
  }

  void capture(Container& container, int reads) {
    std::array<char, kMaxOutputChunk> bytes;
    for (const Stream stream : {Stream::kStdout, Stream::kStderr}) {
      const Pipe& pipe = stream == Stream::kStdout ? container.out : container.err;
      for (int count = 0; count < reads; ++count) {
        const ssize_t size = read(pipe.read.get(), bytes.data(), bytes.size());
        if (size <= 0) break;
        container.output.append(stream, wall_time(), {bytes.data(), static_cast<std::size_t>(size)});
        output_unannounced_ = true;
      }
    }
  }

  // Returns whether any descendant is left, alive or not.
  bool reap() {
    signalfd_siginfo ignored{};
    std::ignore = read(signals_.get(), &ignored, sizeof ignored);
    // First, so that whatever has died by now and can be reaped, is.
    for (Container& container : containers_) check_death(container);
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      for (Container& container : containers_) {
        if (container.record->pid == Pid(pid)) end(container, exit_of(container, status));
      }
    }
    return pid == 0;
  }

  // No SIGCHLD comes for a process that is inherited, or that a tracer keeps from its parent.
  void check_death(Container& container) {
    const Process process = container.record->process();
    if (!process.pid || !has_died(process, container.pidfd)) return;
    int status = 0;
    if (!container.inherited && waitpid(process.pid.value, &status, WNOHANG) > 0)
      return end(container, exit_of(container, status));
    const std::optional<int> seen = peek_wait_status(process, container.pidfd);
    const char* why = container.inherited ? "its monitor was lost" : "a tracer holds its status";
    end(container, seen ? exit_of(container, *seen) : unknown_exit(why));
  }

  void check_stalled_exit(Container& container) {
    const std::optional<StalledExit> stalled = stalled_exit(container.record->process());
    if (!stalled) return;
    end(container, stalled->wait_status ? exit_of(container, *stalled->wait_status)
                                        : unknown_exit("it is stuck in its exit"));
  }

  Exit exit_of(Container& container, int wait_status) const {
    check_exec(container);
    if (!container.start_fault.empty()) return start_error(std::exchange(container.start_fault, {}));
    return exit_from_status(wait_status,
                            wait_status != 0 && record_.cgroup.oom_kills() > container.earlier_oom_kills);
  }

  void end(Container& container, Exit exit) {
    capture(container, kReadsToEmptyPipe);
    container.pidfd = {};
    container.inherited = false;
    container.fault = {};
    container.record->pid = {};
    unsaved_ = true;
    if (record_.kill_at || !should_restart(launch_.restart, exit)) {
      container.record->exit = std::move(exit);
      return;
    }
    container.record->last_exit = std::move(exit);
    container.backoff = next_backoff(container.backoff, boot_time() - container.started);
    container.start_at = boot_time() + container.backoff;
  }

  // As in Kubernetes, the main processes get SIGTERM first, so that each can wind down its own children.
  void stop(Instant kill_at) {
    const bool stopping = record_.kill_at.has_value();
    if (stopping && *record_.kill_at <= kill_at) return;
    record_.kill_at = kill_at;
    unsaved_ = true;
    if (stopping) return;
    thaw(record_.cgroup);
    for (Container& container : containers_) {
      if (container.record->pid) send_signal(container.record->process(), SIGTERM);
      container.record->obstacle.clear();
      if (std::exchange(container.start_at, std::nullopt))
        container.record->exit = container.record->last_exit;
    }
  }

  void tear_down(bool descendants) {
    const bool ended =
        (record_.started || record_.kill_at) &&
        std::ranges::none_of(containers_, [](auto& each) { return each.record->pid || each.start_at; });
    if (ended && !descendants && !(awaits_orphans() && record_.cgroup.tasks() > 0)) {
      for (Container& container : containers_) capture(container, kReadsToEmptyPipe);
      withdraw_unreaped_warning(record_);
      record_.finished = unsaved_ = true;
      return;
    }
    if (ended && !std::exchange(leftovers_warned_, true)) {
      if (!record_.kill_at) stop(boot_time() + launch_.grace);
      std::ignore = signal_all(footprint(), SIGTERM);
    }
    if (record_.kill_at && boot_time() >= std::max(*record_.kill_at, kill_again_at_)) {
      // Without cgroup.kill, a process forked during one round is left for the next.
      std::ignore = signal_all(footprint(), SIGKILL);
      kill_again_at_ = boot_time() + std::clamp<Duration>(boot_time() - *record_.kill_at, 10ms, 1min);
    }
  }

  // A container between fork and exec is not yet running, and the answer is a moment away.
  [[nodiscard]] bool report_due() const {
    const bool starting =
        std::ranges::any_of(containers_, [](auto& each) { return each.fault || !each.start_fault.empty(); });
    return (unsent_ && (!starting || record_.kill_at)) || (output_awaited_ && output_unannounced_);
  }

  void publish() {
    if (std::exchange(unsaved_, false)) {
      std::ignore = directory_.save(record_);  // A connected agent hears of it even if the disk refuses.
      unsent_ = true;
    }
    if (!link_ || !report_due()) return;
    const Report report{unsent_ ? std::optional(record_) : std::nullopt,
                        output_awaited_ && output_unannounced_};
    const Result<> sent = send_packet(link_, encode(report));
    if (!sent && sent.error().code == EAGAIN) return;
    unsent_ = false;
    if (report.output) output_awaited_ = output_unannounced_ = false;
  }

  const Launch launch_;
  const PodDirectory directory_;
  const Fd listener_;
  Fd link_;
  Fd signals_;
  Record record_;
  std::vector<Container> containers_;
  Instant kill_again_at_;
  UnreapedWatch unreaped_;
  bool heir_ = false;  // Its cgroup may hold processes that are not its descendants.
  bool leftovers_warned_ = false;
  bool unsaved_ = false;
  bool unsent_ = false;
  bool output_awaited_ = false;
  bool output_unannounced_ = false;
};

}  // namespace

Result<> run_monitor(Launch launch, Fd listener) {
  return Monitor(std::move(launch), std::move(listener)).run();
}

}  // namespace picket::platform
