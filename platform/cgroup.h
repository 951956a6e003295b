#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/pod.h"

namespace picket::platform {

// A cgroup in one hierarchy.
struct Cgroup {
  std::string directory;
  std::string path;  // As /proc/PID/cgroup spells it.
  bool v2 = false;
  std::vector<std::string> controllers;

  [[nodiscard]] bool has(std::string_view controller) const;
  [[nodiscard]] std::string file(std::string_view name) const;
  [[nodiscard]] Cgroup child(std::string_view name) const;
  [[nodiscard]] std::vector<Cgroup> children() const;
  // With any cgroups beneath it, deepest first. One that is not there counts as removed.
  [[nodiscard]] Result<> remove() const;
};

constexpr Bytes kMemoryFloor{6 << 20};
constexpr MilliCpus kCpuFloor{10};  // The kernel's least quota, 1 ms, in each period of 100 ms.
constexpr int kMaxTasks = 16384;

struct Setting {
  std::string file;
  std::string value;
  int harmless_errno = 0;

  bool operator==(const Setting&) const = default;
};

// What to write, in order, so that `cgroup` enforces its share of `limits`.
std::vector<Setting> settings_for(const Cgroup& cgroup, const Limits& limits);

// A pod's cgroup in each hierarchy that this agent can write. There may be none.
struct PodCgroup {
  std::vector<Cgroup> parts;

  // Takes what parts it can out of `spare`, which had the same limits. Returns a warning for each limit that
  // is not enforced as given.
  [[nodiscard]] Result<std::vector<std::string>> create(const Limits& limits, PodCgroup& spare) const;
  [[nodiscard]] Result<> remove() const;
  // Like `remove`, but the parts that another pod could not tell from new ones are renamed, and put in
  // `spare`.
  [[nodiscard]] Result<> retire(const Limits& limits, PodCgroup& spare) const;
  // Kills all at once where the kernel has cgroup.kill, and bars forks for good, so that nothing escapes
  // where it has not.
  void kill() const;

  [[nodiscard]] const Cgroup* with(std::string_view controller) const;
  // Counts zombies too, which cgroup.procs leaves out. Nothing if it cannot be told.
  [[nodiscard]] std::optional<std::int64_t> tasks() const;
  [[nodiscard]] Bytes memory() const;
  [[nodiscard]] std::int64_t oom_kills() const;
};

}  // namespace picket::platform
