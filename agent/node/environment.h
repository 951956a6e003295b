#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/node/device_inventory.h"
#include "base/byte_count.h"
#include "base/result.h"
#include "sched/model/pod/assignment.h"

namespace picket::agent {

// The facts about this node that a pod's spec depends on.
struct NodeContext {
  sched::ResourceList offered;
  std::string address;  // The address at which peers reach the node, or loopback.
  Inventory devices;
  std::vector<sched::ImageName> host_images;
  ByteCount memory;  // That the agent may use. Zero for no limit.
};

// The pod's own, or else the node's.
std::string pod_address(const sched::Assignment& assignment, const NodeContext& context);

// What a fieldRef gives.
std::string field_value(const sched::Assignment& assignment, const std::string& path,
                        const NodeContext& context);
// What a resourceFieldRef gives, rounded up, of `container` unless it names another. With no limit, that is
// all that the node offers.
std::string resource_value(const sched::PodSpec& pod, const sched::ResourceFieldRef& ref,
                           const NodeContext& context, const sched::Container* container = nullptr);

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
  // Whether the variables and expansions together are larger than exec allows. They are truncated if so.
  [[nodiscard]] bool overflowed() const;

 private:
  std::string_view charge(std::string_view text);

  std::map<std::string, std::string, std::less<>> values_;
  std::size_t copied_ = 0;
};

}  // namespace picket::agent
