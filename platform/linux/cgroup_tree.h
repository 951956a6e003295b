#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"

namespace picket::platform {

// The cgroup `parent`, or the process's own if that is empty, in the v2 hierarchy and in each v1 hierarchy
// with a controller that picket uses. Takes the text of /proc/self/mountinfo and /proc/self/cgroup.
std::vector<Cgroup> locate_cgroups(std::string_view mountinfo, std::string_view memberships,
                                   std::string_view parent);

// The process's own cgroup in the v1 hierarchy of any one controller.
std::optional<Cgroup> locate_v1_cgroup(std::string_view mountinfo, std::string_view memberships,
                                       std::string_view controller);

// The cgroups of one agent: <parent>/picket-<instance>/{monitors,pods/<id>}, in each hierarchy that the agent
// may write.
class CgroupTree {
 public:
  // Moves `spawner` into the monitors cgroup, so that each monitor starts there.
  static Result<CgroupTree> create(const std::string& parent, const std::string& instance, Pid spawner);

  [[nodiscard]] std::vector<Cgroup> monitors() const;
  [[nodiscard]] PodCgroup pod(const PodId& id) const;
  [[nodiscard]] PodCgroup all_pods() const;
  [[nodiscard]] std::vector<PodId> pods() const;
  [[nodiscard]] std::vector<std::string> controllers() const;  // The controllers that enforce pods' limits.
  [[nodiscard]] std::vector<std::string> shortfalls() const;
  [[nodiscard]] Result<> remove() const;

 private:
  Result<> claim(const Cgroup& parent, const std::string& name, Pid spawner);
  void make_parent(const std::string& directory);
  std::vector<std::string> delegate(const Cgroup& parent, const Cgroup& root);

  std::vector<Cgroup> roots_;
  std::vector<std::string> made_parents_;
  std::optional<Cgroup> vacated_;  // The v2 cgroup that the agent left, so that it could have controllers.
  std::string why_unavailable_;    // Why a hierarchy or a controller is unavailable.
};

}  // namespace picket::platform
