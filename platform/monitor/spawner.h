#pragma once

#include <sys/resource.h>

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/dns/name_server.h"
#include "platform/linux/cgroup.h"
#include "platform/linux/file.h"
#include "platform/monitor/protocol.h"

namespace picket::platform {

// A small single-threaded process that forks the pods' monitors and the name server, so that each starts fast
// and shares the spawner's pages. The spawner ends with this object or with the agent; the monitors go on.
class Spawner {
 public:
  // Call before the process has threads, a large heap or anything secret in memory.
  static Result<Spawner> start();
  // Call first in `main`. A killed spawner is replaced by running the program again, since an agent with
  // threads cannot safely fork one. In that run, this call does not return.
  static void serve_if_named(std::string_view argv0);

  Spawner(Spawner&&) = default;
  Spawner& operator=(Spawner&&) = delete;
  ~Spawner();

  [[nodiscard]] Pid pid() const { return pid_; }
  // The cgroups in which a replacement spawner is to run.
  void set_cgroups(std::vector<Cgroup> cgroups) { cgroups_ = std::move(cgroups); }
  // Forks a monitor for `launch`, which takes over `listener`. If none can be forked, the listener closes.
  // Safe from any thread.
  [[nodiscard]] Result<> spawn(const Launch& launch, const Fd& listener);
  [[nodiscard]] Result<> spawn_name_server(const NameServerSockets& sockets);

 private:
  Spawner(Pid pid, Fd socket);

  Result<> replace();
  Result<> send(std::string_view request, const std::vector<int>& passed);

  Pid pid_;
  Fd socket_;
  rlimit open_files_{};  // The original limit. The agent raises its own, which pods must not inherit.
  std::vector<Cgroup> cgroups_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
};

}  // namespace picket::platform
