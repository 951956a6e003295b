#include "agent/leader/nodes/port_poller.h"

#include <algorithm>

#include "sched/model/descriptor.h"

namespace picket::agent {
namespace {

constexpr Duration kCheckPortsEvery{2'000};

}  // namespace

PortPoller::PortPoller(EventLoop& loop, const std::vector<sched::Object>& stored,
                       std::function<void(MemberId)> ask)
    : loop_(loop), ask_(std::move(ask)), timer_(loop.timer([this] { on_expiry(); })) {
  for (const sched::Object& object : stored) count(&object, 1);
}

void PortPoller::note(const std::vector<sched::Change>& changes) {
  for (const sched::Change& change : changes) {
    count(change.after.get(), 1);
    count(change.before.get(), -1);
  }
  arm();
}

void PortPoller::note(MemberId node, const std::vector<sched::ContainerPort>& in_use) {
  for (const sched::HostPort& port : std::exchange(in_use_[node], sched::host_ports(in_use))) {
    taken_[port].erase(node);
    if (taken_[port].empty()) taken_.erase(port);
  }
  for (const sched::HostPort& port : in_use_[node]) taken_[port].insert(node);
  arm();
}

void PortPoller::forget(MemberId node) {
  note(node, {});
  in_use_.erase(node);
}

// A job has no pods for the replicas that wait, so they are what is left when its placed pods are taken off.
void PortPoller::count(const sched::Object* object, int sign) {
  if (object == nullptr) return;
  const sched::Descriptor& kind = sched::descriptor_of(*object);
  if (const std::optional<sched::Workload> workload = kind.workload(*object)) {
    if (!workload->makes_pods || (workload->halted && !workload->will_resume)) return;
    for (std::size_t i = 0; i < workload->pod_sets.size(); ++i)
      add_waiting(object->metadata().created_in, kind.pod_template(*object, i).spec,
                  std::int64_t{sign} * workload->pod_sets[i].count);
  } else if (const auto* pod = object_cast<sched::Pod>(object)) {
    const std::optional<sched::Replica>& replica = pod->status.replica;
    if (replica && !sched::is_unplaced(*pod)) add_waiting(replica->job, pod->spec, -sign);
    if (!replica && sched::is_unplaced(*pod)) add_waiting(pod->metadata.created_in, pod->spec, sign);
  }
}

void PortPoller::add_waiting(sched::Serial owner, const sched::PodSpec& spec, std::int64_t pods) {
  for (const sched::HostPort& port : sched::rules_of({}, spec).ports) {
    std::int64_t& waiting = waiting_[{owner, port}];
    if (waiting > 0 && --wanted_[port] == 0) wanted_.erase(port);
    waiting += pods;
    if (waiting > 0) ++wanted_[port];
    if (waiting == 0) waiting_.erase({owner, port});
  }
}

void PortPoller::arm() {
  const bool clash =
      std::ranges::any_of(wanted_, [&](const auto& each) { return taken_.contains(each.first); });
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
