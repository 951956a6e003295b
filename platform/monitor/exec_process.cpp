#include "platform/monitor/exec_process.h"

#include <csignal>

#include "platform/linux/host.h"
#include "platform/linux/packet_socket.h"
#include "platform/state/container_exit.h"

namespace picket::platform {
namespace {

constexpr Duration kHangUpGrace{1'000};  // For a shell to save its history, or an editor its file.

}  // namespace

std::optional<ExecProcess> ExecProcess::start(const Container& container, std::vector<std::string> argv,
                                              ExecFds ends) {
  if (!ends.exit_socket) return std::nullopt;
  Result<Child> child = container.exec(std::move(argv), ends);
  if (child) return ExecProcess(container, std::move(*child), std::move(ends.exit_socket));
  std::ignore = send_packet(ends.exit_socket, encode(start_error(child.error().message)));
  return std::nullopt;
}

ExecProcess::ExecProcess(const Container& container, Child child, Fd exit_socket)
    : container_(&container),
      container_pid_(container.pid()),
      session_(child.pid),
      child_(std::move(child)),
      exit_socket_(std::move(exit_socket)) {}

Instant ExecProcess::watch(std::vector<pollfd>& watched) const {
  watched.push_back({exit_socket_.get(), POLLIN});
  return kill_at_.value_or(Instant::max());
}

void ExecProcess::on_reaped(Pid child, int wait_status) {
  if (child_.follow()) session_ = child_.pid;
  if (child != child_.pid) return;
  const std::string fault = read_all(std::exchange(child_, {}).fault).value_or("");
  const Exit exit = fault.empty() ? exit_from_status(wait_status, /*oom_killed=*/false) : start_error(fault);
  if (exit_socket_) std::ignore = send_packet(exit_socket_, encode(exit));
}

void ExecProcess::advance(const MonitoredPod& pod) {
  receive_from_agent();
  // A shell ignores SIGTERM, and would keep the pod for all of its grace period.
  if (container_pid_ && container_->pid() != container_pid_) {
    container_pid_ = {};
    kill_at_ = boot_time();
  }
  if (!kill_at_ || boot_time() < *kill_at_) return;
  if (child_.pid) kill(child_.pid.value, SIGKILL);  // The child may not lead its session yet.
  const std::optional<LeftoverKiller::Wait> wait =
      leftovers_.sweep(pod.selector(), session_, pod.launch.stuck_after);
  kill_at_ = wait ? std::optional(wait->until) : std::nullopt;
}

void ExecProcess::receive_from_agent() {
  if (!exit_socket_) return;
  const Result<std::optional<std::string>> heard = receive_packet(exit_socket_);
  if (heard && !*heard) return;
  exit_socket_ = {};
  if (heard && !child_.pid) return;
  if (child_.pid) kill(-child_.pid.value, SIGHUP);
  kill_at_ = kill_at_.value_or(boot_time() + kHangUpGrace);
}

}  // namespace picket::platform
