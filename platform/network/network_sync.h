#pragma once

#include <functional>
#include <optional>
#include <string>

#include "platform/dns/name_server_client.h"
#include "platform/network/forwarding.h"
#include "platform/network/netfilter.h"
#include "platform/network/node_links.h"
#include "platform/network/ruleset.h"

namespace picket::platform {

struct NetworkSetup {
  std::string id;         // Eight characters that tell this agent's links and table from another's.
  std::string directory;  // Exists only while the network does.
  std::string boot;
  SpawnNameServer spawn_name_server;
};

// Brings the kernel and the name server to what the updates ask for, and back there when something else has
// changed them. Its calls block, so it has an event loop to itself.
class NetworkSync {
 public:
  // Gets the MTU for pods, or why no pod can have a network, after each attempt.
  using OnOutcome = std::function<void(const Result<Mtu>&)>;

  NetworkSync(EventLoop& loop, const NetworkSetup& setup, OnOutcome on_outcome);

  void take(NetworkUpdate update);
  void sync();
  // For an agent that stops. What pods and Services need stays.
  void close(bool has_pods);

 private:
  Result<> apply(const Topology& topology);
  Result<> run_script(const std::string& text);
  Result<> set_up_node(const Topology& topology);
  Result<> subscribe();
  void hear(Netlink& socket, bool own_deletions);
  void sync_after(Duration delay);
  void check_soon();
  void remove();

  EventLoop& loop_;
  const std::string table_;
  const std::string directory_;
  const OnOutcome on_outcome_;
  const NodeLinks links_;
  const Forwarding forwarding_;
  Ruleset rules_;
  NameServerClient names_;

  std::optional<Topology> wanted_;
  std::optional<Topology> failed_;  // Tried again until it works, though no pod may want it any more.
  // These four are as of the last call of set_up_node().
  std::optional<TableLayout> layout_;
  std::vector<InterfaceAddress> addresses_;
  Mtu mtu_;
  TableHandle handle_;  // Zero if the table must be written anew.
  bool may_have_changed_ = false;
  Result<> overlap_;  // With a network that the machine has joined while pods ran.
  std::set<HostPort> spared_;
  std::map<Frontend, std::vector<Backend>> changed_udp_;
  std::vector<Netlink> subscriptions_;  // The last hears of nftables.
  std::optional<EventLoop::Timer> sync_timer_;
  std::optional<EventLoop::Timer> removal_timer_;
};

}  // namespace picket::platform
