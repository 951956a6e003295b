#include "platform/network/node_network.h"

#include <unistd.h>

#include <csignal>

#include "platform/linux/programs.h"

namespace picket::platform {

std::string why_network_unavailable() {
  if (geteuid() != 0) return "the agent is not root";
  return find_program("nft") ? "" : "nft is not installed";
}

void NodeNetwork::update(NetworkUpdate update) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  ++submitted_;
  // With no topology there are no rules either, so only what an earlier agent left would need the thread.
  if (!loop_ && (update.topology || NodeLinks(setup_.id).exist())) {
    if (const Result<> started = start(); !started) outcome_ = fail(started.error());
  }
  if (!loop_) {
    applied_ = submitted_;
    return changed_.notify_all();
  }
  pending_.push_back(std::move(update));
  if (pending_.size() == 1) loop_->post([this] { take_updates(); });
}

Result<> NodeNetwork::start() {
  loop_ = PICKET_TRY(EventLoop::open());
  sync_ = std::make_unique<NetworkSync>(*loop_, setup_, std::bind_front(&NodeNetwork::note_outcome, this));
  thread_ = std::thread([this] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    loop_->run();
  });
  return {};
}

void NodeNetwork::take_updates() {
  std::unique_lock lock(mutex_);
  std::vector<NetworkUpdate> updates = std::exchange(pending_, {});
  taken_ = submitted_;
  lock.unlock();
  for (NetworkUpdate& each : updates) sync_->take(std::move(each));
  sync_->sync();
}

void NodeNetwork::note_outcome(const Result<Mtu>& outcome) {
  const auto fault_in = [](const Result<Mtu>& each) { return each ? "" : each.error().message; };
  const std::lock_guard lock(mutex_);
  // First, so that the leader hears of the node's fault before it hears of a pod's.
  if (fault_in(outcome) != fault_in(outcome_) && on_fault_ && !closed_) on_fault_(fault_in(outcome));
  outcome_ = outcome;
  applied_ = taken_;
  changed_.notify_all();
}

Result<Mtu> NodeNetwork::await() {
  std::unique_lock lock(mutex_);
  const std::uint64_t needed = std::max<std::uint64_t>(submitted_, 1);
  changed_.wait(lock, [&] { return closed_ || applied_ >= needed; });
  if (closed_) return fail("the agent is stopping");
  if (outcome_ == Mtu()) return fail("the mesh has given this node no subnet");
  return outcome_;
}

void NodeNetwork::close(bool has_pods) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(closed_, true)) return;
    changed_.notify_all();
  }
  if (loop_) {
    loop_->post([this, has_pods] { sync_->close(has_pods); });
    loop_->stop();
    thread_.join();
  }
  sync_.reset();
  setup_.spawn_name_server = nullptr;
}

}  // namespace picket::platform
