#include "platform/leftovers.h"

#include <algorithm>
#include <csignal>

#include "platform/diagnosis.h"
#include "platform/host.h"
#include "platform/pidfd.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kShortestSweepInterval = 10ms;
constexpr Duration kLongestSweepInterval = 5s;

Result<Census> kill_leftovers(const Footprint& footprint, std::optional<Pid> session) {
  Census census = PICKET_TRY(take_census(footprint));
  if (session) std::erase_if(census.processes, [&](const Task& task) { return task.session != *session; });
  census.tasks = 0;
  for (const Task& task : census.processes) {
    send_signal(task.process, SIGKILL);
    census.tasks += task.threads;
  }
  note_turn_wait(census, footprint.monitor);
  return census;
}

}  // namespace

std::optional<Leftovers::Wait> Leftovers::sweep(const Footprint& footprint, std::optional<Pid> session,
                                                Duration stuck_after) {
  const Result<Census> census = kill_leftovers(footprint, session);
  if (census && census->processes.empty()) {
    *this = {};
    return std::nullopt;
  }
  const Instant now = boot_time();
  const Instant killed_at = killed_at_.emplace(killed_at_.value_or(now));
  progress_.note(census ? *census : Census{}, killed_at, now);
  const Duration stalled = progress_.stalled_for(now).value_or(0ms);
  const Duration delay = std::clamp(stalled, kShortestSweepInterval, kLongestSweepInterval);
  if (stalled == 0ms) return Wait{now + delay};
  if (stalled < stuck_after) return Wait{now + std::min(delay, stuck_after - stalled)};
  return Wait{now + delay,
              census ? diagnose(*census).remedy : "It cannot be confirmed gone: " + census.error().message};
}

}  // namespace picket::platform
