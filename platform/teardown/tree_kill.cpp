#include "platform/teardown/tree_kill.h"

#include <csignal>

#include "platform/linux/host.h"
#include "platform/linux/pidfd.h"

namespace picket::platform {
namespace {

constexpr Duration kTreeKillInterval{2};
constexpr Duration kTreeKillLimit{500};

}  // namespace

TreeKill::TreeKill(Pid root, const std::optional<Cgroup>& container)
    : root_(root), gives_up_at_(boot_time() + kTreeKillLimit) {
  if (!container) return;
  const Cgroup stopping = container->child("stopping");
  if (make_directory(stopping.directory, 0755) && write_setting(stopping.file("pids.max"), "0"))
    no_forks_ = stopping;
}

bool TreeKill::advance() {
  const Instant now = boot_time();
  if (now < due_at_) return false;
  due_at_ = now + kTreeKillInterval;
  const std::vector<Pid> children = read_children(root_);
  if (children.empty() || now >= gives_up_at_) return true;
  kill_leaves(root_, children);
  return false;
}

void TreeKill::kill_leaves(Pid process, const std::vector<Pid>& children) const {
  if (no_forks_) std::ignore = write_setting(no_forks_->file("cgroup.procs"), std::to_string(process.value));
  for (const Pid child : children) {
    const Result<Task> task = read_task(child);
    if (!task || task->parent != process) continue;
    const std::vector<Pid> own = read_children(child);
    own.empty() ? send_signal(task->process, SIGKILL) : kill_leaves(child, own);
  }
}

}  // namespace picket::platform
