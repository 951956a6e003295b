#include "agent/leader/nodes/port_poller.h"

#include <algorithm>

namespace picket::agent {
namespace {

constexpr Duration kCheckPortsEvery{2'000};

}  // namespace

PortPoller::PortPoller(EventLoop& loop, const WantedPorts& wanted, std::function<void(MemberId)> ask)
    : loop_(loop), ask_(std::move(ask)), wanted_(wanted), timer_(loop.timer([this] { on_expiry(); })) {}

void PortPoller::note(MemberId node, const std::vector<sched::ContainerPort>& in_use) {
  for (const sched::HostPort& port : std::exchange(in_use_[node], sched::host_ports(in_use))) {
    taken_[port].erase(node);
    if (taken_[port].empty()) taken_.erase(port);
  }
  for (const sched::HostPort& port : in_use_[node]) taken_[port].insert(node);
  review();
}

void PortPoller::forget(MemberId node) {
  note(node, {});
  in_use_.erase(node);
}

void PortPoller::review() {
  const bool clash =
      std::ranges::any_of(taken_, [&](const auto& each) { return wanted_.contains(each.first); });
  if (std::exchange(armed_, clash) == clash) return;
  timer_->set(clash ? std::optional(std::max(next_round_at_, loop_.now())) : std::nullopt);
}

void PortPoller::on_expiry() {
  std::set<MemberId> nodes;
  for (const auto& [port, waiters] : wanted_) {
    if (const auto holders = taken_.find(port); holders != taken_.end())
      nodes.insert(holders->second.begin(), holders->second.end());
  }
  for (const MemberId node : nodes) ask_(node);
  next_round_at_ = loop_.now() + kCheckPortsEvery;
  timer_->set(next_round_at_);
}

}  // namespace picket::agent
