#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/linux/proc.h"

// Finds the daemon that a thread in a FUSE request waits for. Uses /proc alone, since any call on the
// filesystem would block too.
namespace picket::platform {

using MountId = Number<struct MountIdTag, std::int64_t>;
using FuseConnection =
    Number<struct FuseConnectionTag, std::int64_t>;  // Its name in /sys/fs/fuse/connections.

struct FuseMount {
  MountId id;
  FuseConnection connection;
  std::string
      directory;  // As mountinfo spells it, in the namespace of whoever has it mounted, if anyone does.

  bool operator==(const FuseMount&) const = default;
};

// A process with /dev/fuse open.
struct FuseDaemon {
  Holder process;
  FuseConnection connection;  // Zero on older kernels.
};

struct FuseWait {
  std::optional<FuseMount> mount;  // Nothing if the mount cannot be identified.
  std::vector<Holder> daemons;     // Every daemon that may be responsible.
};

std::vector<FuseMount> parse_fuse_mounts(std::string_view mountinfo);
std::vector<FuseDaemon> find_fuse_daemons(const std::vector<Task>& processes);

bool is_fuse_wait(std::string_view wchan);
FuseWait trace_fuse_wait(Pid thread, const std::vector<FuseDaemon>& daemons);

}  // namespace picket::platform
