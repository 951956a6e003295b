#include "platform/teardown/teardown_check.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "platform/linux/pidfd.h"
#include "platform/teardown/diagnosis.h"

namespace picket::platform {
namespace {

constexpr std::size_t kMaxFingerprinted = 16;

}  // namespace

Result<TeardownCheck> check_teardown(const TeardownRequest& request) {
  const auto& [selector, signal, depth] = request;
  const bool light = depth == CheckDepth::kLight;
  TeardownCheck result{
      PICKET_TRY(signal != 0 && !light ? signal_all(selector, signal) : list_pod_processes(selector))};
  if (signal != 0 && light) {
    for (const Task& task : result.listing.processes) send_signal(task.process, signal);
  }
  note_busy_node_wait(result.listing, selector.monitor);
  if (depth == CheckDepth::kDiagnose && !result.listing.empty()) result.diagnosis = diagnose(result.listing);
  return result;
}

StuckFingerprint read_fingerprint(const PodCgroup& cgroup, const std::vector<Process>& processes) {
  StuckFingerprint fingerprint{cgroup.tasks()};
  for (const Process process : processes) {
    const Result<Task> task = read_task(process.pid);
    if (task && task->process == process) fingerprint.processes.emplace_back(task->state, task->threads);
    if (fingerprint.processes.size() == kMaxFingerprinted) break;
  }
  return fingerprint;
}

void reclaim_memory(const std::vector<Process>& processes) {
  for (const Process& process : processes) {
    if (const Fd pidfd = open_pidfd(process)) syscall(SYS_process_mrelease, pidfd.get(), 0);
  }
}

}  // namespace picket::platform
