#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/linux/proc.h"

// Finds whom a thread in a FUSE request waits for, from /proc alone: any call on the filesystem would wait
// too.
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
  FuseConnection connection;  // Older kernels do not tell.
};

struct FuseWait {
  std::optional<FuseMount> mount;  // If it is known which.
  std::vector<Holder> daemons;     // All that may be the one.
};

std::vector<FuseMount> parse_fuse_mounts(std::string_view mountinfo);
std::vector<FuseDaemon> find_fuse_daemons(const std::vector<Task>& processes);

bool is_fuse_wait(std::string_view wchan);
FuseWait trace_fuse_wait(Pid thread, const std::vector<FuseDaemon>& daemons);

}  // namespace picket::platform
