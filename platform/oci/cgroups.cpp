#include "platform/oci/cgroups.h"

#include <algorithm>

#include "platform/linux/cgroup_tree.h"
#include "platform/linux/container_cgroup.h"
#include "platform/oci/runtime.h"

namespace picket::platform::oci {
namespace {

constexpr const char* kCgroupTop = "/sys/fs/cgroup";

Result<> bind_cgroup(const Cgroup& cgroup, const std::string& point) {
  PICKET_TRY(make_directory(point, 0755));
  return mount_at(point, cgroup.directory, nullptr, MS_BIND);
}

std::string mount_name_of(const Cgroup& part, bool unified) {
  return unified ? "" : "/" + (part.v2 ? "unified" : part.controllers.front());
}

// Java heeds no limit under v1 unless it also finds these, in which picket makes no cgroup.
std::vector<Cgroup> other_v1_cgroups(const PodCgroup& own) {
  const std::string mountinfo = read_file("/proc/self/mountinfo").value_or("");
  const std::string memberships = read_file("/proc/self/cgroup").value_or("");
  std::vector<Cgroup> found;
  for (const std::string_view name : {"cpuset", "cpuacct"}) {
    const Cgroup* cpu = own.with("cpu");
    if (name == "cpuacct" && cpu != nullptr && exists(cpu->file("cpuacct.usage"))) {
      found.push_back({cpu->directory, cpu->path, false, {std::string(name)}});
    } else if (std::optional<Cgroup> cgroup = locate_v1_cgroup(mountinfo, memberships, name)) {
      found.push_back(std::move(*cgroup));
    }
  }
  return found;
}

}  // namespace

Result<std::vector<DeviceMount>> narrow_cgroups(const StartRequest& request, const Bundle& bundle) {
  const bool unified = has_only_cgroup_v2();
  const PodCgroup& pod = request.pod_cgroup;
  if (unified ? pod.parts.empty() : pod.with("devices") == nullptr)
    return fail("an image needs a writable cgroup that controls devices; see `picket doctor`");
  const std::string top = bundle.in_memory("cgroup");
  std::vector<DeviceMount> shown;
  std::vector<Cgroup> readable = request.running_container ? std::vector<Cgroup>() : request.cgroup.parts;
  if (!unified) {
    PICKET_TRY(make_directory(top, 0755));
    PICKET_TRY(mount_at(top, "picket", "tmpfs", 0));
    shown.push_back({"tmpfs", kCgroupTop, "tmpfs", {"ro", "nosuid", "noexec", "nodev", "mode=755"}});
    if (!request.running_container)
      std::ranges::copy(other_v1_cgroups(request.cgroup), std::back_inserter(readable));
  }
  for (const Cgroup& part : pod.child(container_cgroup_name(request.index)).parts) {
    if (!unified || part.v2) PICKET_TRY(bind_cgroup(part, top + mount_name_of(part, unified)));
  }
  for (const Cgroup& part : readable) {
    if (unified && !part.v2) continue;
    const std::string limits = bundle.in_memory(fmt::format("limits-{}", shown.size()));
    PICKET_TRY(bind_cgroup(part, limits));
    shown.push_back(
        {limits, kCgroupTop + mount_name_of(part, unified), "", {"ro", "nosuid", "noexec", "nodev"}});
  }
  // A runtime reads the mount table, so to cover them is not enough.
  while (umount2(kCgroupTop, MNT_DETACH) == 0) continue;
  PICKET_TRY(mount_at(kCgroupTop, top, nullptr, MS_MOVE));
  return shown;
}

}  // namespace picket::platform::oci
