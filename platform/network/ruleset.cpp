#include "platform/network/ruleset.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr int kClientsOfBackendMax = 65'536;

const char* protocol_of(const HostPort& port) {
  return std::array{"tcp", "udp", "sctp"}.at(static_cast<std::size_t>(port.transport));
}

const char* map_of(const Frontend& frontend) {
  return std::array{"services", "addresses", "host-addresses", "ports"}.at(
      static_cast<std::size_t>(frontend.exposure));
}

std::string element_key(const Frontend& frontend) {
  const std::string port = fmt::format("{} . {}", protocol_of(frontend.port), frontend.port.number);
  return frontend.exposure == Frontend::Exposure::kNode ? port
                                                        : fmt::format("{} . {}", frontend.address, port);
}

std::string chain_of(const Frontend& frontend) {
  return fmt::format("{}-{}-{}-{}", map_of(frontend), frontend.address, protocol_of(frontend.port),
                     frontend.port.number);
}

// The clients that keep this backend.
std::string clients_set(const Frontend& frontend, const Backend& backend, Duration affinity) {
  return fmt::format("{}-to-{}-{}-for-{}", chain_of(frontend), backend.address, backend.port,
                     affinity.count());
}

std::set<std::string> clients_sets(const Frontend& frontend, const Balancer& balancer) {
  std::set<std::string> sets;
  if (balancer.affinity == Duration(0)) return sets;
  for (const Backend& backend : balancer.backends)
    sets.insert(clients_set(frontend, backend, balancer.affinity));
  return sets;
}

bool needs_chain(const Balancer& balancer) {
  return balancer.affinity > Duration(0) || !balancer.sources.empty();
}

}  // namespace

// One script. Within its transaction a frontend is removed and added again, which no packet can see.
class Ruleset::Writer {
 public:
  Writer(const std::string& table, std::map<std::string, std::int64_t>& shared, std::string& text)
      : table_(table), shared_(shared), text_(text) {}

  void replace(const Frontend& frontend, const Balancer& before, const Balancer& after) {
    if (!before.backends.empty()) remove(frontend, before);
    const std::set<std::string> kept = clients_sets(frontend, after);
    for (const std::string& set : clients_sets(frontend, before)) {
      if (!kept.contains(set)) line("delete set", set);
    }
    if (!after.backends.empty()) add(frontend, after);
  }

  void replace(const RuleGroupName& name, const Fence& before, const Fence& after) {
    if (before.pods.empty() && !after.pods.empty()) {
      line("add set", fmt::format("{} {{ type ipv4_addr; }}", name));
      line("add chain", name.text);
      line("add rule", fmt::format("{0} ip saddr != @{0} drop", name));
    }
    for (const Ipv4 address : missing_in(after.admitted, before.admitted))
      element("delete", name.text, address.text());
    for (const Ipv4 address : missing_in(before.admitted, after.admitted))
      element("add", name.text, address.text());
    for (const Ipv4 pod : missing_in(before.pods, after.pods))
      element("add", "fences", fmt::format("{} : jump {}", pod, name));
    if (before.pods.empty() || !after.pods.empty()) return;
    line("delete chain", name.text);
    line("delete set", name.text);
  }

  // Before any fence is replaced, since another job's pod may have the address by now.
  void release_pods(const Fence& before, const Fence& after) {
    for (const Ipv4 pod : missing_in(after.pods, before.pods)) element("delete", "fences", pod.text());
  }

 private:
  static std::set<Ipv4> missing_in(const std::vector<Ipv4>& list, const std::vector<Ipv4>& wanted) {
    std::set<Ipv4> missing(wanted.begin(), wanted.end());
    for (const Ipv4 each : list) missing.erase(each);
    return missing;
  }

  void line(std::string_view command, std::string_view rest) {
    text_ += fmt::format("{} ip {} {}\n", command, table_, rest);
  }
  void element(std::string_view verb, std::string_view set, std::string_view content) {
    line(fmt::format("{} element", verb), fmt::format("{} {{ {} }}", set, content));
  }

  void share_element(const char* set, const std::string& content, std::int64_t users) {
    const std::string key = set + content;
    const std::int64_t left = shared_[key] += users;
    if (users > 0 && left == 1) element("add", set, content);
    if (left > 0) return;
    element("delete", set, content);
    shared_.erase(key);
  }

  // The answers of both kinds would otherwise not come back by way of this node's NAT.
  void share_source_nat(const Frontend& frontend, const Backend& backend, std::int64_t users) {
    if (backend.place == Backend::Place::kLocalPod)
      share_element("hairpins", fmt::format("{0} . {0}", backend.address), users);
    if (backend.place == Backend::Place::kRemoteHost) {
      share_element("remote-hosts",
                    fmt::format("{} . {} . {}", backend.address, protocol_of(frontend.port), backend.port),
                    users);
    }
  }

  static std::string slot_key(const Frontend& frontend, std::size_t index) {
    return fmt::format("{} . {:x}:{:x}", element_key(frontend), (index + 1) >> 16U, (index + 1) & 0xFFFFU);
  }

  // There is one such chain for each number of backends.
  std::string pick_chain(const Frontend& frontend, std::size_t backends) {
    std::string chain = fmt::format("{}-one-of-{}", map_of(frontend), backends);
    if (!shared_.emplace(chain, 1).second) return chain;
    line("add chain", chain);
    line("add rule",
         fmt::format("{} meta priority set numgen random mod {} offset 1 dnat ip to {}meta l4proto . "
                     "th dport . meta priority map @{}-backends",
                     chain, backends, frontend.exposure == Frontend::Exposure::kNode ? "" : "ip daddr . ",
                     map_of(frontend)));
    return chain;
  }

  void add_affinity_rules(const Frontend& frontend, const Balancer& balancer) {
    const auto rule = [&](const Backend& backend, const std::string& condition) {
      line("add rule",
           fmt::format("{} {} update @{} {{ ip saddr }} meta l4proto {} dnat to {}:{}", chain_of(frontend),
                       condition, clients_set(frontend, backend, balancer.affinity),
                       protocol_of(frontend.port), backend.address, backend.port));
    };
    for (const Backend& backend : balancer.backends) {
      const std::string set = clients_set(frontend, backend, balancer.affinity);
      line("add set", fmt::format("{} {{ type ipv4_addr; flags dynamic,timeout; timeout {}s; size {}; }}",
                                  set, balancer.affinity.count() / 1000, kClientsOfBackendMax));
      rule(backend, "ip saddr @" + set);
    }
    std::size_t left = balancer.backends.size();
    for (const Backend& backend : balancer.backends)
      rule(backend, fmt::format("numgen random mod {} 0", left--));
  }

  void add(const Frontend& frontend, const Balancer& balancer) {
    std::vector<std::string> slots;
    for (const Backend& backend : balancer.backends) {
      slots.push_back(
          fmt::format("{} : {} . {}", slot_key(frontend, slots.size()), backend.address, backend.port));
      share_source_nat(frontend, backend, 1);
    }
    element("add", fmt::format("{}-backends", map_of(frontend)), join(slots, ", "));
    std::string chain = pick_chain(frontend, slots.size());
    if (needs_chain(balancer)) {
      const std::string pick = std::exchange(chain, chain_of(frontend));
      line("add chain", chain);
      std::string outside;
      for (const Subnet& source : balancer.sources) outside += fmt::format("ip saddr != {} ", source);
      if (!outside.empty()) line("add rule", fmt::format("{} {}drop", chain, outside));
      if (balancer.affinity > Duration(0)) add_affinity_rules(frontend, balancer);
      line("add rule", fmt::format("{} goto {}", chain, pick));
    }
    element("add", map_of(frontend), fmt::format("{} : goto {}", element_key(frontend), chain));
  }

  void remove(const Frontend& frontend, const Balancer& balancer) {
    element("delete", map_of(frontend), element_key(frontend));
    if (needs_chain(balancer)) line("delete chain", chain_of(frontend));
    std::vector<std::string> slots;
    for (const Backend& backend : balancer.backends) {
      slots.push_back(slot_key(frontend, slots.size()));
      share_source_nat(frontend, backend, -1);
    }
    element("delete", fmt::format("{}-backends", map_of(frontend)), join(slots, ", "));
  }

  const std::string& table_;
  std::map<std::string, std::int64_t>& shared_;
  std::string& text_;
};

Balancer Ruleset::balancer_of(const Frontend& frontend) const {
  const auto found = claims_.find(frontend);
  return found == claims_.end() ? Balancer() : groups_.at(*found->second.begin()).frontends.at(frontend);
}

void Ruleset::set(const RuleGroupName& name, RuleGroup group) {
  RuleGroup& own = groups_[name];
  for (const RuleGroup* each : {&own, &group}) {
    for (const auto& [frontend, balancer] : each->frontends) {
      if (!old_balancers_.contains(frontend)) old_balancers_[frontend] = balancer_of(frontend);
    }
  }
  if (own.fence != group.fence) old_fences_.try_emplace(name, own.fence);
  for (const auto& [frontend, balancer] : own.frontends) {
    if (claims_.at(frontend).erase(name); claims_.at(frontend).empty()) claims_.erase(frontend);
  }
  for (const auto& [frontend, balancer] : group.frontends) claims_[frontend].insert(name);
  own = std::move(group);
  if (own == RuleGroup()) groups_.erase(name);
}

Ruleset::Script Ruleset::take_all(const TableLayout& layout) {
  shared_.clear();
  old_balancers_.clear();
  old_fences_.clear();
  for (const auto& [frontend, names] : claims_) old_balancers_[frontend];
  for (const auto& [name, group] : groups_) old_fences_[name];
  Script script = take_changes();
  script.text.insert(0, removal() + table_text(table_, layout));
  return script;
}

Ruleset::Script Ruleset::take_changes() {
  Script script;
  Writer writer(table_, shared_, script.text);
  for (const auto& [frontend, before] : std::exchange(old_balancers_, {})) {
    const Balancer after = balancer_of(frontend);
    if (after == before) continue;
    writer.replace(frontend, before, after);
    if (frontend.port.transport == Transport::kUdp) script.udp[frontend] = after.backends;
  }
  const auto fence_of = [this](const RuleGroupName& name) {
    return groups_.contains(name) ? groups_.at(name).fence : Fence();
  };
  for (const auto& [name, before] : old_fences_) writer.release_pods(before, fence_of(name));
  for (const auto& [name, before] : std::exchange(old_fences_, {}))
    writer.replace(name, before, fence_of(name));
  return script;
}

std::string Ruleset::spare_ports(const std::set<HostPort>& ports) const {
  std::string text = fmt::format("flush set ip {} spared\n", table_);
  for (const HostPort& port : ports)
    text += fmt::format("add element ip {} spared {{ {} . {} }}\n", table_, protocol_of(port), port.number);
  return text;
}

// Adding the table first lets the deletion succeed if there was none.
std::string Ruleset::removal() const {
  return fmt::format("add table ip {0}\ndelete table ip {0}\n", table_);
}

}  // namespace picket::platform
