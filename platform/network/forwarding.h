#pragma once

#include <set>
#include <string>
#include <vector>

#include "platform/network/links.h"

namespace picket::platform {

// Switches on forwarding link by link, and leaves net.ipv4.ip_forward alone. So picket knows which links
// forward only for its sake, keeps those from routing between the node's networks, and switches them off
// again.
class Forwarding {
 public:
  // `file` lists those links, for the next agent in this boot.
  Forwarding(std::string file, std::string boot) : file_(std::move(file)), boot_(std::move(boot)) {}

  // Returns the links that will forward only for picket's sake, and notes them.
  [[nodiscard]] Result<std::set<std::string>> plan(const std::vector<InterfaceAddress>& addresses) const;
  // Call once the table guards those links.
  static void switch_on(const std::vector<InterfaceAddress>& addresses);
  void restore() const;

 private:
  [[nodiscard]] std::set<std::string> noted() const;

  std::string file_;
  std::string boot_;
};

}  // namespace picket::platform
