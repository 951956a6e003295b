#pragma once

#include <string>
#include <vector>

namespace picket::platform {

// What a pod's /etc/resolv.conf says, beyond or in place of the node's.
struct Resolver {
  bool extends_nodes = true;
  std::vector<std::string> nameservers;
  std::vector<std::string> searches;
  std::vector<std::string> options;         // NAME or NAME:VALUE.
  std::string name_server;                  // If set, it takes the place of the node's.
  std::vector<std::string> first_searches;  // They come before the node's.

  bool operator==(const Resolver&) const = default;
};

}  // namespace picket::platform
