#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "platform/spec/probes.h"

namespace picket::platform {

// A path and a query as they may stand in a request line.
std::string http_target(std::string_view path);

// Where a Location header leads from the request of `from`. Nothing for another host, which the kubelet does
// not follow.
Result<std::optional<Connect>> follow_redirect(Connect from, std::string_view location);

}  // namespace picket::platform
