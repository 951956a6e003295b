#include "platform/linux/freezer.h"

#include "platform/linux/cgroup_tree.h"

namespace picket::platform {
namespace {

bool can_freeze(const Cgroup& cgroup) { return cgroup.v2 || cgroup.has("freezer"); }

// The nearest of a cgroup and its ancestors. The topmost cgroup has no such file.
std::optional<Freezer> told_to_freeze(const Cgroup& cgroup) {
  const char* setting = cgroup.v2 ? "/cgroup.freeze" : "/freezer.self_freezing";
  for (std::string directory = cgroup.directory; !directory.empty(); directory.resize(directory.rfind('/'))) {
    const Result<std::string> told = read_file(directory + setting);
    if (!told) break;
    if (*told == "1\n") return Freezer{directory, cgroup.v2};
  }
  return std::nullopt;
}

void thaw_subtree(const Cgroup& cgroup) {
  // A write waits for a node-wide lock, and this read does not.
  if (read_file(cgroup.file(cgroup.v2 ? "cgroup.freeze" : "freezer.self_freezing")) != "0\n") {
    std::ignore = cgroup.v2 ? write_setting(cgroup.file("cgroup.freeze"), "0")
                            : write_setting(cgroup.file("freezer.state"), "THAWED");
  }
  for (const Cgroup& child : cgroup.children()) thaw_subtree(child);
}

}  // namespace

std::optional<Freezer> freezer_of(Pid thread) {
  const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
  const std::string memberships = read_proc(thread, "cgroup");
  std::optional<Freezer> found;
  for (const Cgroup& cgroup : locate_cgroups(mounts, memberships, "")) {
    if (!can_freeze(cgroup) || (found && !found->v2)) continue;
    if (std::optional<Freezer> freezer = told_to_freeze(cgroup)) found = std::move(freezer);
  }
  return found;
}

void thaw(const PodCgroup& cgroup) {
  for (const Cgroup& part : cgroup.parts) {
    if (can_freeze(part)) thaw_subtree(part);
  }
}

void move_out_of_freezer(const PodCgroup& cgroup, const Task& process) {
  const Cgroup* own = cgroup.with("freezer");
  if (!own || (process.state != 'D' && process.threads == 1)) return;
  for (const Task& thread : read_threads(process.process.pid).value_or(std::vector<Task>())) {
    // A frozen thread cannot die, so its id cannot be reused before the write.
    const std::optional<Freezer> freezer =
        thread.state == 'D' ? freezer_of(thread.process.pid) : std::nullopt;
    if (freezer && !freezer->v2 && !told_to_freeze(*own))
      std::ignore = write_setting(own->file("tasks"), std::to_string(thread.process.pid.value));
  }
}

}  // namespace picket::platform
