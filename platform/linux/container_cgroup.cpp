#include "platform/linux/container_cgroup.h"

#include "platform/linux/file.h"

namespace picket::platform {

bool has_container_cgroups(const std::vector<ContainerSpec>& containers) {
  return containers.size() > 1 || (containers.size() == 1 && containers.front().image);
}

std::string container_cgroup_name(std::size_t index) { return fmt::format("container-{}", index); }

Result<PodCgroup> make_container_cgroup(const PodCgroup& pod, const std::vector<ContainerSpec>& containers,
                                        std::size_t index) {
  PodCgroup own = pod;
  if (has_container_cgroups(containers)) {
    own = PICKET_TRY(pod.make_child(container_cgroup_name(index)));
    if (containers[index].image) {
      own.enable_child_limits();
      own = PICKET_TRY(own.make_child(kRuntimeCgroup));
    }
    PICKET_TRY(own.create(containers[index].limits));
  }
  // Where the kernel cannot kill the container whole, as under v1, MemoryWatch does.
  if (const Cgroup* part = own.with("memory"); part != nullptr && part->v2)
    std::ignore = write_setting(part->file("memory.oom.group"), "1");
  return own;
}

}  // namespace picket::platform
