#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/capabilities.h"
#include "base/result.h"
#include "platform/spec/privileges.h"

// Which system calls a container may make. Actions, operators and architectures have libseccomp's names, as
// in the OCI runtime specification.
namespace picket::platform {

struct SeccompAction {
  std::string name;
  std::optional<std::uint32_t> error;  // With SCMP_ACT_ERRNO. Nothing for EPERM.
};

struct SeccompCondition {
  unsigned argument = 0;
  std::string test;
  std::uint64_t value = 0;
  std::uint64_t second_value = 0;
};

struct SeccompRule {
  std::vector<std::string> calls;
  SeccompAction action;
  std::vector<SeccompCondition> conditions;
};

struct SeccompProfile {
  SeccompAction otherwise;
  std::vector<std::string> architectures;
  std::vector<SeccompRule> rules;
};

// The node's containers-common profile. Nothing if that is not installed.
std::optional<std::string> find_seccomp_profile();
inline constexpr const char* kNoSeccompProfile =
    "this node has no /usr/share/containers/seccomp.json; install golang-github-containers-common";

// Its text. Nothing if the container is to run without one.
Result<std::optional<std::string>> read_seccomp_profile(Seccomp wanted);
// Keeps the rules that apply to this architecture, and to a process with those capabilities.
Result<SeccompProfile> parse_seccomp_profile(std::string_view json, const CapabilitySet& capabilities);

// Also bars making a user namespace, and joining any namespace. With no profile, allows every other call.
SeccompProfile barring_namespaces(std::optional<SeccompProfile> profile);

}  // namespace picket::platform
