#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// For `picket doctor`: what would keep the pod network from working on this machine.
namespace picket::platform {

// Makes each kind of link and the table in a network namespace that is thrown away.
Result<> try_network();

struct Firewall {
  std::string name;
  std::string fix;
};
// Those that drop packets by default and have no rule for picket's links, from what `iptables -S` and
// `nft list ruleset` print.
std::vector<Firewall> blocking_firewalls(std::string_view iptables_rules, std::string_view nft_ruleset);
std::vector<Firewall> find_blocking_firewalls();

}  // namespace picket::platform
