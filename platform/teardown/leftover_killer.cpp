#include "platform/teardown/leftover_killer.h"

#include <algorithm>
#include <csignal>

#include "platform/linux/host.h"
#include "platform/linux/pidfd.h"
#include "platform/teardown/diagnosis.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kShortestSweepInterval = 10ms;
constexpr Duration kLongestSweepInterval = 5s;

Result<ProcessListing> kill_leftovers(const ProcessSelector& selector, std::optional<Pid> session) {
  ProcessListing listing = PICKET_TRY(list_pod_processes(selector));
  if (session) std::erase_if(listing.processes, [&](const Task& task) { return task.session != *session; });
  listing.tasks = 0;
  for (const Task& task : listing.processes) {
    send_signal(task.process, SIGKILL);
    listing.tasks += task.threads;
  }
  note_busy_node_wait(listing, selector.monitor);
  return listing;
}

}  // namespace

std::optional<LeftoverKiller::Wait> LeftoverKiller::sweep(const ProcessSelector& selector,
                                                          std::optional<Pid> session, Duration stuck_after) {
  const Result<ProcessListing> listing = kill_leftovers(selector, session);
  if (listing && listing->processes.empty()) {
    *this = {};
    return std::nullopt;
  }
  const Instant now = boot_time();
  const Instant killed_at = killed_at_.emplace(killed_at_.value_or(now));
  detector_.note(listing ? *listing : ProcessListing{}, killed_at, now);
  const Duration stalled = detector_.stalled_for(now).value_or(0ms);
  const Duration delay = std::clamp(stalled, kShortestSweepInterval, kLongestSweepInterval);
  if (stalled == 0ms) return Wait{now + delay};
  if (stalled < stuck_after) return Wait{now + std::min(delay, stuck_after - stalled)};
  return Wait{now + delay, listing ? diagnose(*listing).remedy
                                   : "It cannot be confirmed gone: " + listing.error().message};
}

}  // namespace picket::platform
