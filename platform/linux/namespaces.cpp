#include "platform/linux/namespaces.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <algorithm>
#include <future>

#include "platform/linux/file.h"

namespace picket::platform {

Result<> make_namespace(int type, const std::string& path, const std::function<Result<>()>& set_up) {
  if (struct statfs system{}; statfs(path.c_str(), &system) == 0 && system.f_type == NSFS_MAGIC) return {};
  const auto make = [&]() -> Result<> {
    const std::string kind = type == CLONE_NEWNET ? "net" : "ipc";
    const std::string action = fmt::format("making a {} namespace", kind);
    if (unshare(type) < 0) return fail(Error::from_errno(action));
    PICKET_TRY(set_up());
    if (path.empty()) return {};
    PICKET_TRY(open_file(path, O_CREAT));
    if (mount(("/proc/thread-self/ns/" + kind).c_str(), path.c_str(), nullptr, MS_BIND, nullptr) < 0)
      return fail(Error::from_errno(action));
    return {};
  };
  return std::async(std::launch::async, make).get();
}

Result<> enter_namespace(int type, const std::string& path) {
  const Fd space = PICKET_TRY(open_file(path, O_RDONLY));
  if (setns(space.get(), type) < 0) return fail(Error::from_errno("entering the pod's namespace"));
  return {};
}

Result<> write_sysctls(const Sysctls& sysctls) {
  for (const auto& [name, value] : sysctls) {
    std::string path = name;
    std::ranges::replace(path, '.', '/');
    if (const Result<> written = write_setting("/proc/sys/" + path, value); !written)
      return fail(Error::from_errno("setting the sysctl " + name, written.error().code));
  }
  return {};
}

}  // namespace picket::platform
