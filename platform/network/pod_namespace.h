#pragma once

#include <string>

#include "base/result.h"
#include "platform/linux/file.h"
#include "platform/spec/network.h"

namespace picket::platform {

// Makes a pod's network namespace at `path`, with a routed veth pair to the node, unless it is there already.
// Once the path is unmounted and the pod's last socket has closed, the kernel removes the links and the
// route.
Result<> make_pod_namespace(const std::string& path, const PodNetwork& network, Mtu mtu);

// A TCP connection to localhost there, which does not block. An empty path stands for the node's own network.
Result<Fd> connect_in_namespace(const std::string& path, PortNumber port);

}  // namespace picket::platform
