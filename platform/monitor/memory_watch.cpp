#include "platform/monitor/memory_watch.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "platform/linux/host.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kOomKillInterval = 1ms;
constexpr Duration kOomKillWait = 1s;
constexpr Duration kShortestSampleInterval = 20ms;  // While its use grows.
constexpr Duration kLongestSampleInterval = 500ms;

Fd open_oom_event(const Cgroup& cgroup) {
  const Result<Fd> control = open_file(cgroup.file("memory.oom_control"), O_RDONLY);
  Fd event(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!control || !event) return {};
  const std::string request = fmt::format("{} {}", event.get(), control->get());
  return write_setting(cgroup.file("cgroup.event_control"), request) ? std::move(event) : Fd();
}

std::int64_t sum_of_kibibytes(std::string_view text, std::initializer_list<std::string_view> keys) {
  std::int64_t bytes = 0;
  for (const std::string_view key : keys) bytes += keyed_number(text, key).value_or(0) * 1024;
  return bytes;
}

// Pages of files do not count, since the kernel would reclaim those before it killed anything.
Bytes unreclaimable_memory(const Task& process) {
  // A first thread that has exited shows none of its process's memory.
  const std::vector<Task> threads = process.dead()
                                        ? read_threads(process.process.pid).value_or(std::vector<Task>())
                                        : std::vector<Task>{process};
  const auto live = std::ranges::find_if_not(threads, &Task::dead);
  if (live == threads.end()) return {};
  return Bytes(
      sum_of_kibibytes(read_proc(live->process.pid, "status"), {"RssAnon:", "RssShmem:", "VmSwap:"}));
}

// True of a vfork child until it execs. False too where the kernel has no kcmp.
bool borrows_parents_memory(const Task& process) {
  return syscall(SYS_kcmp, process.process.pid.value, process.parent.value, KCMP_VM, 0, 0) == 0;
}

// The process's share of the pages that it has in common with others, as after a fork. This read takes a lock
// that a thread in state D may hold. A thread is also in that state while its vfork child shows the same
// pages, unless it was preempted before it began to wait.
Bytes proportional_memory(const Task& process) {
  if (borrows_parents_memory(process)) return {};
  if (std::ranges::count(read_threads(process.process.pid).value_or(std::vector<Task>()), 'D', &Task::state) >
      0)
    return {};
  const std::string text = read_proc(process.process.pid, "smaps_rollup");
  if (!keyed_number(text, "Pss_Anon:"))
    return Bytes(sum_of_kibibytes(text, {"Pss:", "SwapPss:"}));  // Before 5.3.
  return Bytes(sum_of_kibibytes(text, {"Pss_Anon:", "Pss_Shmem:", "SwapPss:"}));
}

}  // namespace

MemoryWatch::MemoryWatch(PodCgroup cgroup, Bytes limit)
    : cgroup_(std::move(cgroup)), limit_(std::max(limit, kMemoryFloor)), earlier_kills_(cgroup_.oom_kills()) {
  if (!limit) return;
  const Cgroup* part = cgroup_.with("memory");
  if (part == nullptr) due_at_ = boot_time() + kShortestSampleInterval;
  if (part != nullptr && !part->v2) oom_event_ = open_oom_event(*part);
}

Instant MemoryWatch::watch(std::vector<pollfd>& watched) const {
  if (ran_out_) return Instant::max();
  if (oom_event_) watched.push_back({oom_event_.get(), POLLIN});
  return due_at_;
}

bool MemoryWatch::check(const std::function<std::vector<Task>()>& list_processes) {
  if (ran_out_) return false;
  const Instant now = boot_time();
  if (eventfd_t events = 0; oom_event_ && eventfd_read(oom_event_.get(), &events) == 0) {
    due_at_ = now;
    awaits_kill_ = now + kOomKillWait;
  }
  if (now < due_at_) return false;
  if (cgroup_.with("memory") == nullptr) return ran_out_ = sample(list_processes());
  due_at_ = now < awaits_kill_ ? now + kOomKillInterval : Instant::max();
  return ran_out_ = ran_out();
}

void MemoryWatch::check_soon() {
  if (cgroup_.with("memory") != nullptr) due_at_ = boot_time();
}

bool MemoryWatch::ran_out() const { return ran_out_ || cgroup_.oom_kills() > earlier_kills_; }

bool MemoryWatch::sample(const std::vector<Task>& processes) {
  Bytes most;  // At most this much is in use: shared pages count in each process.
  Bytes least;
  for (const Task& process : processes) {
    const Bytes own = unreclaimable_memory(process);
    most.value += own.value;
    least = std::max(least, own);
  }
  // The shares shift while they are read, as processes fork and exit, so one such sum decides nothing.
  const bool was_over = std::exchange(shares_over_limit_, false);
  if (least <= limit_ && most > limit_) {
    Bytes shares;
    for (const Task& process : processes) shares.value += proportional_memory(process).value;
    shares_over_limit_ = shares > limit_;
  }
  interval_ = most > peak_ || shares_over_limit_
                  ? kShortestSampleInterval
                  : std::clamp(interval_ * 2, kShortestSampleInterval, kLongestSampleInterval);
  peak_ = std::max(peak_, most);
  due_at_ = boot_time() + interval_;
  return least > limit_ || (was_over && shares_over_limit_);
}

}  // namespace picket::platform
