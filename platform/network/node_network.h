#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "platform/network/network_sync.h"

namespace picket::platform {

// Why this process could give no pod a network, such as "nft is not installed". Empty if it could try.
std::string why_network_unavailable();

// This node's part of the pod network. It has a thread only once it has been needed. Any thread may call it.
class NodeNetwork {
 public:
  // Called on the network's thread with each new reason why no pod can have a network, or with an empty one.
  using OnFault = std::function<void(const std::string&)>;

  NodeNetwork(NetworkSetup setup, OnFault on_fault)
      : setup_(std::move(setup)), on_fault_(std::move(on_fault)) {}
  NodeNetwork(const NodeNetwork&) = delete;
  ~NodeNetwork() { close(/*has_pods=*/true); }

  void update(NetworkUpdate update);
  // Waits until every update so far, and at least one, has taken effect. Returns the MTU for pods.
  Result<Mtu> await();
  void close(bool has_pods);

 private:
  Result<> start();
  void take_updates();
  void note_outcome(const Result<Mtu>& outcome);

  NetworkSetup setup_;
  const OnFault on_fault_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<NetworkUpdate> pending_;
  std::uint64_t submitted_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t applied_ = 0;
  bool closed_ = false;
  Result<Mtu> outcome_;

  std::shared_ptr<EventLoop> loop_;
  std::unique_ptr<NetworkSync> sync_;
  std::thread thread_;
};

}  // namespace picket::platform
