#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/capabilities.h"
#include "base/result.h"
#include "platform/spec/pod.h"

// Combines a manifest and an image into a container's command, user and capabilities, by Kubernetes' rules.
// No I/O.
namespace picket::platform::oci {

struct Identity {
  UserId user;
  GroupId group;
  std::vector<GroupId> more_groups;
};

// The texts of an image's /etc/passwd and /etc/group.
struct Accounts {
  std::string users;
  std::string groups;
};

// These take a container that has an image.
std::vector<std::string> arguments_of(const ContainerSpec& spec);
std::vector<std::string> environment_of(const ContainerSpec& spec);
std::string directory_of(const ContainerSpec& spec);
Result<Identity> identity_of(const ContainerSpec& spec, const Accounts& accounts);

CapabilitySet capabilities_of(const ContainerSpec& spec);
// SIGTERM, unless its image names another.
int stop_signal_of(const ContainerSpec& spec);

}  // namespace picket::platform::oci
