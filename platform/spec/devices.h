#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// What a container is given with its devices: the container edits of the Container Device Interface.
namespace picket::platform {

enum class DeviceType : std::uint8_t { kCharacter, kBlock, kFifo };

constexpr const char* kAllDevicePermissions = "rwm";

struct DeviceNode {
  std::string host_path;
  std::string path;  // In the container.
  DeviceType type = DeviceType::kCharacter;
  dev_t number = 0;            // makedev(major, minor), or zero until `locate_devices` has looked.
  std::string permissions;     // What its cgroup allows: read, write, mknod, or nothing.
  std::optional<mode_t> mode;  // Nothing for 0666.
  std::optional<uid_t> owner;  // Nothing for the container's user, as with the next.
  std::optional<gid_t> group;
  dev_t fallback_number = 0;  // Of a character device, for when `host_path` does not exist yet.

  bool operator==(const DeviceNode&) const = default;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.host_path);
    visit.internal(2, self.path);
    visit.internal(3, self.type);
    visit.internal(4, self.number);
    visit.internal(5, self.permissions);
    visit.internal(6, self.mode);
    visit.internal(7, self.owner);
    visit.internal(8, self.group);
    visit.internal(80, self.fallback_number);
  }
};

struct DeviceMount {
  std::string host_path;
  std::string path;
  std::string type;                  // Empty for a bind mount.
  std::vector<std::string> options;  // As mount(8) has them.

  bool operator==(const DeviceMount&) const = default;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.host_path);
    visit.internal(2, self.path);
    visit.internal(3, self.type);
    visit.internal(4, self.options);
  }
};

struct DeviceHook {
  // prestart, createRuntime, createContainer, startContainer, poststart or poststop.
  std::string moment;
  std::string path;
  std::vector<std::string> args;  // From argv[0] on.
  std::vector<std::string> env;
  std::optional<Duration> timeout;

  bool operator==(const DeviceHook&) const = default;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.moment);
    visit.internal(2, self.path);
    visit.internal(3, self.args);
    visit.internal(4, self.env);
    visit.internal(5, self.timeout);
  }
};

struct DeviceEdits {
  std::vector<DeviceNode> nodes;
  std::vector<DeviceMount> mounts;
  std::vector<std::string> env;  // K=V, over the image's and under the container's `env`.
  std::vector<DeviceHook> hooks;
  std::vector<gid_t> groups;

  bool operator==(const DeviceEdits&) const = default;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.nodes);
    visit.internal(2, self.mounts);
    visit.internal(3, self.env);
    visit.internal(4, self.hooks);
    visit.internal(5, self.groups);
  }
};

}  // namespace picket::platform
