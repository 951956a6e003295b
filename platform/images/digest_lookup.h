#pragma once

#include <functional>
#include <optional>
#include <string>

#include "platform/images/registry_auth.h"
#include "platform/linux/external_tool.h"

namespace picket::platform {

inline constexpr const char* kRateLimited = "the registry answered 429 Too Many Requests";

// Asks for a manifest's digest by a HEAD request, which Docker Hub does not count as a pull and skopeo cannot
// make. Fails only with kRateLimited. Returns nothing if skopeo must ask instead: there is no curl,
// registries.conf has rules for the registry, or the response has no digest.
Result<std::optional<ImageDigest>> digest_by_head(const ImageReference& image, const RegistryAccess& access,
                                                  const std::function<Result<std::string>(ToolCall)>& run);

}  // namespace picket::platform
