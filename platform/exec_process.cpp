#include "platform/exec_process.h"

#include <csignal>

#include "platform/exit.h"
#include "platform/host.h"
#include "platform/link.h"

namespace picket::platform {
namespace {

constexpr Duration kHangUpGrace{1'000};  // For a shell to save its history, or an editor its file.

}  // namespace

std::optional<ExecProcess> ExecProcess::start(const Container& container, std::vector<std::string> argv,
                                              ExecEnds ends) {
  if (!ends.lifeline) return std::nullopt;
  Result<Child> child = container.exec(std::move(argv), ends);
  if (child) return ExecProcess(container, std::move(*child), std::move(ends.lifeline));
  std::ignore = send_packet(ends.lifeline, encode(start_error(child.error().message)));
  return std::nullopt;
}

ExecProcess::ExecProcess(const Container& container, Child child, Fd lifeline)
    : container_(&container),
      beside_(container.pid()),
      session_(child.pid),
      child_(std::move(child)),
      lifeline_(std::move(lifeline)) {}

Instant ExecProcess::watch(std::vector<pollfd>& watched) const {
  watched.push_back({lifeline_.get(), POLLIN});
  return kill_at_.value_or(Instant::max());
}

void ExecProcess::on_reaped(Pid child, int wait_status) {
  if (child_.follow()) session_ = child_.pid;
  if (child != child_.pid) return;
  const std::string fault = read_all(std::exchange(child_, {}).fault).value_or("");
  const Exit exit = fault.empty() ? exit_from_status(wait_status, /*oom_killed=*/false) : start_error(fault);
  if (lifeline_) std::ignore = send_packet(lifeline_, encode(exit));
}

void ExecProcess::tend(const MonitoredPod& pod) {
  hear_agent();
  // A shell ignores SIGTERM, and would keep the pod for all of its grace period.
  if (beside_ && container_->pid() != beside_) {
    beside_ = {};
    kill_at_ = boot_time();
  }
  if (!kill_at_ || boot_time() < *kill_at_) return;
  if (child_.pid) kill(child_.pid.value, SIGKILL);  // It may have yet to lead its session.
  const std::optional<Leftovers::Wait> wait =
      leftovers_.sweep(pod.footprint(), session_, pod.launch.stuck_after);
  kill_at_ = wait ? std::optional(wait->until) : std::nullopt;
}

void ExecProcess::hear_agent() {
  if (!lifeline_) return;
  const Result<std::optional<std::string>> heard = receive_packet(lifeline_);
  if (heard && !*heard) return;
  lifeline_ = {};
  if (heard && !child_.pid) return;
  if (child_.pid) kill(-child_.pid.value, SIGHUP);
  kill_at_ = kill_at_.value_or(boot_time() + kHangUpGrace);
}

}  // namespace picket::platform
