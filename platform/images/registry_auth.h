#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/images/reference.h"

namespace picket::platform {

// Empty for an anonymous pull.
struct RegistryLogin {
  std::string auth;  // USER:PASSWORD in base64.
  std::string identity_token;

  bool operator==(const RegistryLogin&) const = default;
};

struct RegistryAccess {
  bool insecure = false;
  std::optional<RegistryLogin> login;  // Nothing for whatever the agent's user has logged in with.
};

// The entries of these auth.json texts that the kubelet would try for the image, in the order to try them.
std::vector<RegistryLogin> logins_for(const ImageReference& image,
                                      const std::vector<std::string>& auth_files);

// An auth.json with that one entry.
std::string auth_file_of(const Registry& registry, const RegistryLogin& login);

}  // namespace picket::platform
