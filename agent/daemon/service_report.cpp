#include "agent/daemon/service_report.h"

#include <algorithm>

namespace picket::agent {
namespace {

constexpr Duration kHoldsUpBootFor{5'000};
constexpr Duration kReportWhileStarting{20};
constexpr Duration kReportWhileWaiting{1'000};
constexpr Duration kReportAtRest{15'000};

}  // namespace

ServiceReport::ServiceReport(EventLoop& loop, const platform::Systemd& systemd,
                             std::function<Result<>()> readiness)
    : loop_(loop),
      systemd_(systemd),
      readiness_(std::move(readiness)),
      next_(loop.timer([this] { report(); })) {
  if (systemd_.listens()) next_->set(loop_.now());
}

void ServiceReport::stopping() {
  next_->set(std::nullopt);
  std::ignore = systemd_.tell({.stopping = true, .status = "stopping; pods keep running"});
}

void ServiceReport::report() {
  const Instant now = loop_.now();
  if (!start_deadline_) start_deadline_ = now + kHoldsUpBootFor;
  const Result<> readiness = readiness_();
  if (!started_ && !readiness && now < *start_deadline_) return next_->set(now + kReportWhileStarting);

  // A notice that systemd has no room for is made good by the next.
  const std::string status = readiness ? "ready for pods" : readiness.error().message;
  const bool told = systemd_.tell({.ready = !started_, .status = status}).has_value();
  started_ |= told;
  const Duration pause = readiness && told ? kReportAtRest : kReportWhileWaiting;
  next_->set(now + std::min(pause, systemd_.watchdog().value_or(Duration::max()) / 4));
}

}  // namespace picket::agent
