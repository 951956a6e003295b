#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/node/device_inventory.h"
#include "base/result.h"
#include "sched/model/pod/assignment.h"

namespace picket::agent {

// What a pod's spec may ask of the node that it runs on.
struct NodeContext {
  sched::ResourceList offered;
  std::string address;  // As its peers reach it, or loopback.
  Inventory devices;
  std::vector<sched::ImageName> host_images;
};

// Empty for the node's.
std::string hostname_of(const sched::Assignment& assignment, bool in_image);

// A container's variables. Later ones win: those that `picket run` exported, picket's own, envFrom, then env.
class Environment {
 public:
  Environment(const sched::Assignment& assignment, const sched::Container& container,
              const NodeContext& context);

  // Replaces $(NAME) with a variable that is set, and $$ with $.
  std::string expand(std::string_view text);
  [[nodiscard]] std::vector<std::string> lines() const;  // K=V.
  // Whether it, with all that was expanded, passed what exec takes. It has been cut short if so.
  [[nodiscard]] bool overflowed() const;

 private:
  std::string_view charge(std::string_view text);

  std::map<std::string, std::string, std::less<>> values_;
  std::size_t copied_ = 0;
};

}  // namespace picket::agent
