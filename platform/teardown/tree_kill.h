#pragma once

#include <optional>

#include "platform/linux/cgroup.h"

namespace picket::platform {

// Kills a process's descendants from the leaves up, so that each is reaped by its own parent. If killed all
// at once they would be reparented to the container's PID 1, which seldom reaps, and would stay as zombies.
class TreeKill {
 public:
  // `container` is the container's cgroup that counts tasks, if there is one.
  TreeKill(Pid root, const std::optional<Cgroup>& container);

  // One round. Returns true when the root has no children left, or time is up.
  bool advance();
  [[nodiscard]] Instant due_at() const { return due_at_; }

 private:
  void kill_leaves(Pid process, const std::vector<Pid>& children) const;

  Pid root_;
  std::optional<Cgroup> no_forks_;  // Keeps a shell from going on to its next command.
  Instant due_at_;
  Instant gives_up_at_;
};

}  // namespace picket::platform
