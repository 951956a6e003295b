#pragma once

#include <fmt/core.h>
#include <sys/mount.h>

#include <string>

#include "platform/linux/file.h"
#include "platform/state/pod_directory.h"

namespace picket::platform::oci {

// The OCI bundle of one run of a container. It is kept with the pod's volumes, which only root can reach.
struct Bundle {
  std::string path;

  Bundle(const PodDirectory& pod, std::size_t container)
      : path(pod.volume(fmt::format(".run-{}", container))) {}

  [[nodiscard]] std::string root() const { return path + "/root"; }
  [[nodiscard]] std::string state() const { return path + "/state"; }
  [[nodiscard]] std::string termination_log() const { return path + "/termination-log"; }
  [[nodiscard]] std::string pid_file(Pid caller) const { return fmt::format("{}/pid-{}", path, caller); }
  // In a tmpfs that only one call of the runtime sees, so that no variable reaches the disk.
  [[nodiscard]] std::string in_memory(std::string_view name = ".") const {
    return fmt::format("{}/memory/{}", path, name);
  }
};

inline Result<> mount_at(const std::string& point, const std::string& source, const char* type,
                         unsigned long flags, const char* options = nullptr) {
  if (mount(source.c_str(), point.c_str(), type, flags, options) == 0) return {};
  const int code = errno;
  return fail(Error::from_errno(fmt::format("cannot mount {} at {}", source, point), code));
}

}  // namespace picket::platform::oci
