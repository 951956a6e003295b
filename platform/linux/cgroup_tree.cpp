#include "platform/linux/cgroup_tree.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

constexpr std::array<std::string_view, 3> kControllers = {"cpu", "memory", "pids"};

using Names = std::span<const std::string_view>;

// A v1 freezer enforces nothing, but a pod needs its own for picket to thaw it.
constexpr std::array<std::string_view, 5> kUsedControllers = {"cpu", "memory", "pids", "freezer", "devices"};

std::vector<std::string> used_controllers(std::string_view list, char separator,
                                          Names wanted = kUsedControllers) {
  std::vector<std::string> used;
  for (const std::string_view name : split(trim(list), separator)) {
    if (std::ranges::count(wanted, name) > 0) used.emplace_back(name);
  }
  return used;
}

// "/a/b" for "a//b/", and "" for the root.
std::string normal(std::string_view path) {
  std::string result;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty() && part != ".") result += fmt::format("/{}", part);
  }
  return result;
}

std::optional<std::string> beneath(const std::string& path, const std::string& top) {
  if (path != top && !path.starts_with(top + "/")) return std::nullopt;
  return path.substr(top.size());
}

// The topmost cgroup that each mount shows:
// "40 36 0:36 / /sys/fs/cgroup/memory rw,relatime - cgroup cgroup rw,memory"
std::vector<Cgroup> parse_mounts(std::string_view mountinfo, Names wanted) {
  std::vector<Cgroup> mounts;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    Cgroup mount{std::string(fields[4]), normal(fields[3]), type == "cgroup2"};
    if (type == "cgroup") mount.controllers = used_controllers(fields.back(), ',', wanted);
    if (mount.v2 || !mount.controllers.empty()) mounts.push_back(std::move(mount));
  }
  return mounts;
}

std::optional<std::string> own_path(std::string_view memberships, const Cgroup& mount, Names wanted) {
  for (const std::string_view line : split(memberships, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (mount.v2 ? fields[0] == "0" : used_controllers(fields[1], ',', wanted) == mount.controllers) {
      return normal(line.substr(fields[0].size() + fields[1].size() + 2));
    }
  }
  return std::nullopt;
}

std::string path_in_hierarchies(const std::string& parent, const std::vector<Cgroup>& mounts) {
  for (const Cgroup& mount : mounts) {
    if (const auto rest = beneath(parent, mount.directory)) return mount.path + *rest;
  }
  return beneath(parent, "/sys/fs/cgroup").value_or(parent);
}

std::vector<std::string> offered_controllers(const Cgroup& cgroup) {
  return used_controllers(read_file(cgroup.file("cgroup.controllers")).value_or(""), ' ');
}

void switch_controllers(const Cgroup& cgroup, char sign) {
  // One at a time, since a refusal of one would undo the rest. What took effect is read back.
  for (const std::string& name : offered_controllers(cgroup)) {
    std::ignore = write_setting(cgroup.file("cgroup.subtree_control"), sign + name);
  }
}

std::vector<Cgroup> locate_with(Names wanted, std::string_view mountinfo, std::string_view memberships,
                                std::string_view parent) {
  const std::vector<Cgroup> mounts = parse_mounts(mountinfo, wanted);
  std::vector<Cgroup> found;
  for (const Cgroup& mount : mounts) {
    const auto same_hierarchy = [&](const Cgroup& other) { return other.controllers == mount.controllers; };
    const std::optional<std::string> path =
        parent.empty() ? own_path(memberships, mount, wanted) : path_in_hierarchies(normal(parent), mounts);
    if (!path || std::ranges::any_of(found, same_hierarchy)) continue;
    if (const auto rest = beneath(*path, mount.path)) {
      found.push_back({mount.directory + *rest, *path, mount.v2, mount.controllers});
    }
  }
  return found;
}

}  // namespace

std::vector<Cgroup> locate_cgroups(std::string_view mountinfo, std::string_view memberships,
                                   std::string_view parent) {
  return locate_with(kUsedControllers, mountinfo, memberships, parent);
}

std::optional<Cgroup> locate_v1_cgroup(std::string_view mountinfo, std::string_view memberships,
                                       std::string_view controller) {
  for (Cgroup& cgroup : locate_with({&controller, 1}, mountinfo, memberships, "")) {
    if (!cgroup.v2) return std::move(cgroup);
  }
  return std::nullopt;
}

Result<CgroupTree> CgroupTree::create(const std::string& parent, const std::string& instance, Pid spawner) {
  if (std::ranges::count(split(parent, '/'), "..") > 0) {
    return fail(fmt::format("the cgroup parent {} may not contain \"..\"", parent));
  }
  const std::string mountinfo = PICKET_TRY(read_file("/proc/self/mountinfo"));
  std::string memberships = read_file("/proc/self/cgroup").value_or("");
  // An agent that starts over may have moved in with its monitors (see delegate).
  const std::string moved = fmt::format("/picket-{}/monitors\n", instance);
  if (const std::size_t at = memberships.find(moved); at != std::string::npos)
    memberships.erase(at, moved.size() - 1);
  CgroupTree tree;
  for (const Cgroup& cgroup : locate_cgroups(mountinfo, memberships, parent)) {
    const Result<> claimed = tree.claim(cgroup, "picket-" + instance, spawner);
    if (!claimed) tree.why_unavailable_ = claimed.error().message;
  }
  return tree;
}

Result<> CgroupTree::claim(const Cgroup& parent, const std::string& name, Pid spawner) {
  make_parent(parent.directory);
  Cgroup root = parent.child(name);
  const auto build = [&]() -> Result<> {
    PICKET_TRY(make_directory(root.directory, 0755));
    PICKET_TRY(make_directory(root.file("pods"), 0755));
    PICKET_TRY(make_directory(root.file("monitors"), 0755));
    return write_setting(root.file("monitors/cgroup.procs"), std::to_string(spawner.value));
  };
  if (Result<> built = build(); !built) {
    std::ignore = root.remove();
    return built;
  }
  if (root.v2) root.controllers = delegate(parent, root);
  roots_.push_back(std::move(root));
  return {};
}

void CgroupTree::make_parent(const std::string& directory) {
  if (directory.empty() || exists(directory)) return;
  make_parent(directory.substr(0, directory.rfind('/')));
  if (make_directory(directory, 0755)) made_parents_.push_back(directory);
}

// A v2 cgroup, the topmost aside, can hold processes or hand controllers down, but not both. The kernel does
// let cpu and pids through, but then turns the subtree threaded, and no process can enter it.
std::vector<std::string> CgroupTree::delegate(const Cgroup& parent, const Cgroup& root) {
  if (offered_controllers(parent).empty()) return {};
  const auto occupants = [&] {
    return exists(parent.file("cgroup.type")) ? read_file(parent.file("cgroup.procs")).value_or("") : "";
  };
  if (occupants() == fmt::format("{}\n", getpid()) &&
      write_setting(root.file("monitors/cgroup.procs"), "0")) {
    vacated_ = parent;
  }
  if (occupants().empty()) {
    switch_controllers(parent, '+');
  } else {
    why_unavailable_ = fmt::format(
        "other processes share {}; give the agent a cgroup of its own, or --cgroup-parent", parent.directory);
  }
  switch_controllers(root, '+');
  switch_controllers(root.child("pods"), '+');
  return used_controllers(read_file(root.file("pods/cgroup.subtree_control")).value_or(""), ' ');
}

std::vector<Cgroup> CgroupTree::monitors() const {
  std::vector<Cgroup> parts;
  parts.reserve(roots_.size());
  for (const Cgroup& root : roots_) parts.push_back(root.child("monitors"));
  return parts;
}

PodCgroup CgroupTree::pod(const PodId& id) const {
  PodCgroup cgroup;
  for (const Cgroup& root : roots_) cgroup.parts.push_back(root.child("pods").child(id.text));
  return cgroup;
}

PodCgroup CgroupTree::all_pods() const {
  PodCgroup cgroup;
  for (const Cgroup& root : roots_) cgroup.parts.push_back(root.child("pods"));
  return cgroup;
}

std::vector<PodId> CgroupTree::pods() const {
  std::vector<PodId> ids;
  for (const Cgroup& root : roots_) {
    for (const std::string& name :
         list_subdirectories(root.file("pods")).value_or(std::vector<std::string>())) {
      ids.emplace_back(name);
    }
  }
  return ids;
}

std::vector<std::string> CgroupTree::controllers() const {
  std::vector<std::string> held;
  for (const std::string_view controller : kControllers) {
    const auto enforces = [&](const Cgroup& root) {
      return root.has(controller) && (controller != "cpu" || root.limits_cpu());
    };
    if (std::ranges::any_of(roots_, enforces)) held.emplace_back(controller);
  }
  return held;
}

std::vector<std::string> CgroupTree::shortfalls() const {
  const std::string why = why_unavailable_.empty() ? "" : fmt::format(" ({})", why_unavailable_);
  if (roots_.empty()) {
    return {fmt::format("No cgroup is writable{}, so cpu and pids limits are not enforced, and memory limits "
                        "are enforced by sampling.",
                        why),
            "Without a cgroup, a pod's processes are found by descent from its monitor, and some may be "
            "missed if that monitor is killed."};
  }
  std::vector<std::string> sentences;
  for (const std::string_view controller : kControllers) {
    if (std::ranges::count(controllers(), controller) > 0) continue;
    const char* fix = controller == "memory" && why_unavailable_.empty()
                          ? "A Raspberry Pi needs cgroup_enable=memory in cmdline.txt: see `picket doctor`."
                          : "`picket doctor` gives the fix.";
    sentences.push_back(fmt::format("The {0} controller is not available{1}, so {0} limits are {2}. {3}",
                                    controller, why,
                                    controller == "memory" ? "enforced by sampling" : "not enforced", fix));
  }
  if (std::ranges::none_of(roots_, &Cgroup::v2)) {
    sentences.emplace_back("Without cgroup v2, a zombie whose parent is outside its pod cannot be named.");
  }
  return sentences;
}

Result<> CgroupTree::remove() const {
  for (const Cgroup& root : roots_) {
    if (root.v2 && vacated_ && exists(root.directory)) {
      PICKET_TRY(root.child("pods").remove());
      switch_controllers(root, '-');
      switch_controllers(*vacated_, '-');
      PICKET_TRY(write_setting(vacated_->file("cgroup.procs"), "0"));
    }
    PICKET_TRY(root.remove());
  }
  // These stay if another agent has come to use them.
  std::for_each(made_parents_.rbegin(), made_parents_.rend(),
                [](const std::string& each) { rmdir(each.c_str()); });
  return {};
}

}  // namespace picket::platform
