#include "agent/node/pod_spec.h"
#include "agent/node/runner.h"

// The Runner's part in the pod network.
namespace picket::agent {
namespace {

// Time for every node to change its rules, and for the pod to accept the connections that were on their way.
constexpr Duration kDrainFor{1'000};

}  // namespace

// Before the update's orders, so that a pod starts with its rules in place, and leaves them before its
// signal.
void Runner::take_network(const AssignmentUpdate& update) {
  for (const sched::Assignment& pod : update.assigned) {
    if (pod.goal != sched::Goal::kStop) continue;
    if (pod.grace == Duration(0)) {
      draining_.erase(pod_id_of(pod.task));
    } else if (network_.is_serving(pod.task.pod)) {
      draining_.try_emplace(pod_id_of(pod.task), loop_.now() + kDrainFor);
    }
  }
  network_.take(update);
  pass_on_network();
  if (network_.has_unsaved()) want_flush();
  stop_drained();
}

void Runner::pass_on_network() {
  if (const std::optional<platform::NetworkUpdate> update = network_.take_update(peer_lists_.all()))
    supervisor_->update_network(*update);
}

void Runner::stop_drained() {
  if (draining_.empty()) return;
  std::optional<Instant> next;
  std::erase_if(draining_, [&](const auto& each) {
    const auto& [id, until] = each;
    if (until > loop_.now()) next = std::min(next.value_or(until), until);
    if (until <= loop_.now() && pods_.contains(id))
      supervisor_->order(order_for(pods_.at(id), platform::Goal::kStopped));
    return until <= loop_.now();
  });
  drain_timer_->set(next);
}

}  // namespace picket::agent
