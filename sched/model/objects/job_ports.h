#pragma once

#include "sched/model/pod/pod_spec.h"

namespace picket::sched {

using PluginName = Name<struct PluginNameTag>;
// As the manifest has them: `--flag=value`.
using PluginFlags = std::map<PluginName, std::vector<std::string>>;

// The port on which a role's pods listen for a Volcano plugin.
struct JobPort {
  std::string name;
  RoleName role;
  Port first;
  std::int32_t count = 1;  // Consecutive ports. With more than one, each replica has its own.
  Unread unread;

  [[nodiscard]] Port of(std::int32_t index) const { return Port(first.value + index % count); }

  bool operator==(const JobPort&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "task", self.role);
    visit(3, "port", self.first);
    visit(4, "count", self.count);
  }
};

}  // namespace picket::sched
