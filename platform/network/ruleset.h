#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "platform/network/table_text.h"

namespace picket::platform {

// Writes the scripts for `nft -f` that keep one table in step with the rule groups. A Service is only
// elements of shared maps, so a packet and a change each cost the same however many Services there are.
class Ruleset {
 public:
  explicit Ruleset(std::string table) : table_(std::move(table)) {}

  void set(const RuleGroupName& name, RuleGroup group);

  struct Script {
    std::string text;
    std::map<Frontend, std::vector<Backend>> udp;  // The UDP frontends that it changes, as they will be.
  };
  // Replaces the whole table, in one transaction.
  Script take_all(const TableLayout& layout);
  // What has changed since the last script.
  Script take_changes();
  // Whether anyone may reach some frontend.
  [[nodiscard]] bool publishes() const {
    return !claims_.empty() && claims_.rbegin()->first.exposure != Frontend::Exposure::kMesh;
  }
  // This node's own connections to these ports go to the programs that listen there.
  [[nodiscard]] std::string spare_ports(const std::set<HostPort>& ports) const;
  [[nodiscard]] std::string removal() const;

 private:
  class Writer;

  [[nodiscard]] Balancer balancer_of(const Frontend& frontend) const;

  std::string table_;
  std::map<RuleGroupName, RuleGroup> groups_;
  std::map<Frontend, std::set<RuleGroupName>> claims_;
  // As the table has them, for those that may have changed.
  std::map<Frontend, Balancer> old_balancers_;
  std::map<RuleGroupName, Fence> old_fences_;
  // Chains and elements that several frontends need, with their number.
  std::map<std::string, std::int64_t> shared_;
};

}  // namespace picket::platform
