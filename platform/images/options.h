#pragma once

#include <optional>
#include <set>
#include <string>

#include "platform/images/reference.h"

namespace picket::platform {

struct ImageOptions {
  std::string directory;                         // Empty for the data directory.
  std::optional<std::set<Registry>> registries;  // The only ones to pull from.
  std::set<Registry> insecure;                   // Reached by plain HTTP, or with any certificate.
};

}  // namespace picket::platform
