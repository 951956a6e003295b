#pragma once

#include <string>
#include <string_view>

#include "platform/spec/resolver.h"

namespace picket::platform {

// The text of a pod's /etc/resolv.conf, given the node's.
std::string resolv_conf_of(const Resolver& pod, std::string_view nodes_file);

}  // namespace picket::platform
