#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "platform/spec/network.h"

// Network and IPC namespaces that a mount keeps alive, between containers and without a monitor.
namespace picket::platform {

// Makes a namespace of this CLONE_ type, calls `set_up` on a thread in it, and only then mounts it at `path`.
// So a namespace that is there is whole, and is left as it is. With an empty path it is thrown away.
Result<> make_namespace(int type, const std::string& path, const std::function<Result<>()>& set_up);
// Moves the calling thread.
Result<> enter_namespace(int type, const std::string& path);
// In the calling thread's namespaces. Names have dots, as in net.ipv4.tcp_syncookies.
Result<> write_sysctls(const Sysctls& sysctls);

}  // namespace picket::platform
