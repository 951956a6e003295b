#pragma once

#include <fmt/core.h>

#include <string>

namespace picket::agent {

// The release of Kubernetes whose API is served. kubectl warns if it is far from its own.
inline constexpr int kKubernetesMinor = 34;

inline std::string kubernetes_version() {
  return fmt::format("v1.{}.0+picket-{}", kKubernetesMinor, PICKET_VERSION);
}

}  // namespace picket::agent
