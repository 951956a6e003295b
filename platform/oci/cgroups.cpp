#include "platform/oci/cgroups.h"

#include "platform/oci/runtime.h"

namespace picket::platform::oci {
namespace {

constexpr const char* kCgroupTop = "/sys/fs/cgroup";

Result<> bind_cgroup(const Cgroup& cgroup, const std::string& point) {
  PICKET_TRY(make_directory(cgroup.directory, 0755));
  PICKET_TRY(make_directory(point, 0755));
  return mount_at(point, cgroup.directory, nullptr, MS_BIND);
}

}  // namespace

Result<std::vector<DeviceMount>> narrow_cgroups(const PodCgroup& pod, std::size_t container,
                                                const Bundle& bundle) {
  const bool unified = has_only_cgroup_v2();
  if (unified ? pod.parts.empty() : pod.with("devices") == nullptr)
    return fail("an image needs a writable cgroup that controls devices; see `picket doctor`");
  const std::string top = bundle.in_memory("cgroup");
  std::vector<DeviceMount> shown;
  if (!unified) {
    PICKET_TRY(make_directory(top, 0755));
    PICKET_TRY(mount_at(top, "picket", "tmpfs", 0));
    shown.push_back({"tmpfs", kCgroupTop, "tmpfs", {"ro", "nosuid", "noexec", "nodev", "mode=755"}});
  }
  for (const Cgroup& part : pod.parts) {
    if (unified && !part.v2) continue;
    const std::string name = unified ? "" : "/" + (part.v2 ? "unified" : part.controllers.front());
    PICKET_TRY(bind_cgroup(part.child(fmt::format("container-{}", container)), top + name));
    const std::string limits = bundle.in_memory(fmt::format("limits-{}", shown.size()));
    PICKET_TRY(bind_cgroup(part, limits));
    shown.push_back({limits, kCgroupTop + name, "", {"ro", "nosuid", "noexec", "nodev"}});
  }
  // A runtime reads the mount table, so to cover them is not enough.
  while (umount2(kCgroupTop, MNT_DETACH) == 0) continue;
  PICKET_TRY(mount_at(kCgroupTop, top, nullptr, MS_MOVE));
  return shown;
}

}  // namespace picket::platform::oci
