#pragma once

#include <string>
#include <string_view>
#include <vector>

// Tells from /proc alone that a thread waits for an NFS server.
namespace picket::platform {

// `stack` is the thread's /proc/TID/stack, which only root can read. A thread that waits for its writes to
// reach the server has the same wchan as one that waits for a disk.
bool is_nfs_wait(std::string_view wchan, std::string_view stack);
// The NFS exports in a mount table, as "server:/path", each once.
std::vector<std::string> nfs_exports_in(std::string_view mountinfo);

}  // namespace picket::platform
