#pragma once

#include <algorithm>
#include <bitset>
#include <cctype>
#include <optional>
#include <string>
#include <string_view>

#include "base/schema.h"

// Linux's capabilities, as Kubernetes names them.
namespace picket {

// In the order of the kernel's numbers.
inline constexpr auto kCapabilityNames =
    spellings("CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID",
              "SETPCAP", "LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW",
              "IPC_LOCK", "IPC_OWNER", "SYS_MODULE", "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT",
              "SYS_ADMIN", "SYS_BOOT", "SYS_NICE", "SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "MKNOD",
              "LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP", "MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG",
              "WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF", "CHECKPOINT_RESTORE");

using CapabilitySet = std::bitset<kCapabilityNames.size()>;

// One capability, or every one for "ALL". The name may be in either case, with or without "CAP_".
inline std::optional<CapabilitySet> capabilities_named(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (name == "ALL") return ~CapabilitySet();
  if (name.starts_with("CAP_")) name.erase(0, 4);
  const auto* const found = std::ranges::find(kCapabilityNames, name);
  if (found == kCapabilityNames.end()) return std::nullopt;
  return CapabilitySet().set(static_cast<std::size_t>(found - kCapabilityNames.begin()));
}

}  // namespace picket
