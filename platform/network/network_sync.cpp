#include "platform/network/network_sync.h"

#include <linux/netconf.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <unistd.h>

#include "base/log.h"
#include "platform/linux/host.h"
#include "platform/network/host_ports.h"

namespace picket::platform {
namespace {

// So that pods which run one after another share one set-up.
constexpr Duration kKeptUnusedFor{2'000};
constexpr Duration kCheckAfter{50};
constexpr Duration kTryAgainAfter{10'000};
// The kernel tells nobody when a program begins to listen.
constexpr Duration kReadPortsEvery{5'000};

// Each new link also reports its settings, but all of them at once.
bool may_undo_set_up(const NetlinkMessage& message) {
  if (message.type == RTM_NEWADDR || message.type == RTM_DELADDR) return true;
  if (message.type == (NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_DELTABLE)) return true;
  if (message.type != RTM_NEWNETCONF) return false;
  const NetlinkAttributes settings = message.attributes<netconfmsg>();
  return !settings[NETCONFA_FORWARDING].bytes().empty() && settings[NETCONFA_RP_FILTER].bytes().empty() &&
         (settings[NETCONFA_FORWARDING].as<std::int32_t>() == 0 ||
          settings[NETCONFA_IFINDEX].as<std::int32_t>() == NETCONFA_IFINDEX_ALL);
}

bool takes_down(const NetlinkMessage& message, const NodeLinks& links) {
  if (message.type != RTM_NEWLINK && message.type != RTM_DELLINK) return false;
  return (message.type == RTM_DELLINK || (message.header<ifinfomsg>().ifi_flags & IFF_UP) == 0) &&
         links.has(message.attributes<ifinfomsg>()[IFLA_IFNAME].text());
}

// Each of these messages names its table in the same attribute.
bool deletes_from(const NetlinkMessage& message, const std::string& table) {
  constexpr int kTables = NFNL_SUBSYS_NFTABLES << 8;
  return (message.type == (kTables | NFT_MSG_DELRULE) || message.type == (kTables | NFT_MSG_DELSETELEM)) &&
         message.attributes<nfgenmsg>()[NFTA_RULE_TABLE].text() == table;
}

RuleGroup name_server_rules(const NameServerPorts& ports) {
  RuleGroup group;
  for (const auto& [transport, port] :
       {std::pair(Transport::kUdp, ports.udp), {Transport::kTcp, ports.tcp}}) {
    group.frontends[{Frontend::Exposure::kMesh, kNameServer, {PortNumber(53), transport}}] = {
        {{ports.address, port, Backend::Place::kLocalHost}}};
  }
  return group;
}

}  // namespace

NetworkSync::NetworkSync(EventLoop& loop, const NetworkSetup& setup, OnOutcome on_outcome)
    : loop_(loop),
      table_("picket-" + setup.id),
      directory_(setup.directory),
      on_outcome_(std::move(on_outcome)),
      links_(setup.id),
      forwarding_(directory_ + "/forwarding", setup.boot),
      rules_(table_),
      names_(loop, directory_, setup.spawn_name_server, [this] { sync_after(kCheckAfter); }) {}

void NetworkSync::take(NetworkUpdate update) {
  wanted_ = std::move(update.topology);
  for (auto& [name, group] : update.groups) rules_.set(name, std::move(group));
  names_.take(update.names);
}

void NetworkSync::sync() {
  if (removal_timer_ && wanted_) loop_.cancel(*std::exchange(removal_timer_, std::nullopt));
  std::optional<Topology> topology = wanted_ ? wanted_ : failed_;
  if (!topology && layout_) topology = layout_->topology;
  Result<> applied = topology ? apply(*topology) : Result<>();
  failed_ = applied ? std::nullopt : topology;
  if (!applied) {
    handle_ = {};
    may_have_changed_ = true;
    // Routes to a subnet that the LAN has too would cut the node off.
    if (applied.error().code == EADDRINUSE || !wanted_) remove();
    sync_after(kTryAgainAfter);
  }
  if (applied && topology && rules_.publishes()) sync_after(kReadPortsEvery);
  on_outcome_(applied.and_then([this] { return overlap_; }).map([this] { return mtu_; }));
  if (const Result<> forgotten = forget_stale_flows(std::exchange(changed_udp_, {}), addresses_); !forgotten)
    log::warning("{}", forgotten.error().message);
  if (wanted_ || failed_ || removal_timer_ || !links_.exist()) return;
  removal_timer_ = loop_.at(boot_time() + kKeptUnusedFor, [this] {
    removal_timer_.reset();
    remove();
  });
}

Result<> NetworkSync::apply(const Topology& topology) {
  const bool sets_up =
      std::exchange(may_have_changed_, false) || !overlap_ || !layout_ || layout_->topology != topology;
  if (sets_up) PICKET_TRY(set_up_node(topology));
  rules_.set(RuleGroupName("dns"), name_server_rules(PICKET_TRY(names_.sync(topology.own.gateway()))));
  Ruleset::Script script = handle_ ? rules_.take_changes() : rules_.take_all(layout_.value());
  changed_udp_.merge(script.udp);
  std::set<HostPort> listening = rules_.publishes() ? PICKET_TRY(read_listening_ports()) : spared_;
  if (!handle_ || listening != spared_) script.text += rules_.spare_ports(listening);
  spared_ = std::move(listening);
  if (const Result<> ran = script.text.empty() ? Result<>() : run_script(script.text); !ran) {
    // The table may have been changed or removed by another program a moment ago.
    return std::exchange(handle_, {}) ? apply(topology) : ran;
  }
  if (!handle_) handle_ = PICKET_TRY(find_table(table_));
  if (sets_up) Forwarding::switch_on(addresses_);
  return {};
}

Result<> NetworkSync::run_script(const std::string& text) {
  Result<> ran = run_nft(text);
  hear(subscriptions_.back(), /*own_deletions=*/true);
  return ran;
}

Result<> NetworkSync::set_up_node(const Topology& topology) {
  addresses_ = PICKET_TRY(read_interface_addresses());
  // Pods that already run would be left open to the LAN without the table.
  overlap_ = links_.check(topology, addresses_);
  if (!overlap_ && !(links_.exist() && has_pod_links())) return std::exchange(overlap_, {});
  PICKET_TRY(subscribe());
  mtu_ = PICKET_TRY(links_.set_up(topology, addresses_));
  PICKET_TRY(make_directory(directory_, 0700));
  TableLayout layout{topology, links_.tunnel(), PICKET_TRY(forwarding_.plan(addresses_))};
  if (layout_ != layout || handle_ != PICKET_TRY(find_table(table_))) handle_ = {};
  layout_ = std::move(layout);
  return {};
}

Result<> NetworkSync::subscribe() {
  if (!subscriptions_.empty()) return {};
  std::vector<Netlink> sockets;
  sockets.push_back(PICKET_TRY(
      Netlink::subscribe(NETLINK_ROUTE, {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_NETCONF})));
  sockets.push_back(
      PICKET_TRY(Netlink::subscribe(NETLINK_NETFILTER, {NFNLGRP_NFTABLES}).map_error([](const Error&) {
        return Error{"the kernel lacks the module nfnetlink"};
      })));
  subscriptions_ = std::move(sockets);
  for (Netlink& socket : subscriptions_)
    PICKET_TRY(loop_.watch(socket.file(), [this, &socket] { hear(socket, /*own_deletions=*/false); }));
  return {};
}

void NetworkSync::hear(Netlink& socket, bool own_deletions) {
  bool changed = false;
  const bool heard_all = socket.drain([&](const NetlinkMessage& message) {
    const bool damaged = !own_deletions && deletes_from(message, table_);
    if (damaged) handle_ = {};
    changed |= damaged || may_undo_set_up(message) || takes_down(message, links_);
  });
  if (changed || !heard_all) check_soon();
}

// A failed attempt may itself change addresses, and must not be repeated at once.
void NetworkSync::check_soon() {
  may_have_changed_ = true;
  if (!failed_) sync_after(kCheckAfter);
}

void NetworkSync::sync_after(Duration delay) {
  const Instant due = boot_time() + delay;
  if (sync_timer_ && sync_timer_->first <= due) return;
  if (sync_timer_) loop_.cancel(*sync_timer_);
  sync_timer_ = loop_.at(due, [this] {
    sync_timer_.reset();
    sync();
  });
}

void NetworkSync::remove() {
  for (const Netlink& socket : subscriptions_) loop_.unwatch(socket.file());
  subscriptions_.clear();
  layout_.reset();
  overlap_ = {};
  handle_ = {};
  if (!links_.exist()) return;
  names_.stop();
  forwarding_.restore();
  rmdir(directory_.c_str());
  const Result<> unloaded =
      find_table(table_).value_or(TableHandle()) ? run_nft(rules_.removal()) : Result<>();
  if (const Result<> removed = unloaded.and_then([this] { return links_.remove(); }); !removed)
    log::warning("cannot remove the pod network: {}", removed.error().message);
}

void NetworkSync::close(bool has_pods) {
  if (!wanted_) return remove();
  if (!has_pods) names_.stop();
}

}  // namespace picket::platform
