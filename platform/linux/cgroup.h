#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"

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
  // A kernel can be built with the cpu controller, and without its limits.
  [[nodiscard]] bool limits_cpu() const;
  // Removes the cgroup and all beneath it, deepest first. A missing cgroup counts as removed.
  [[nodiscard]] Result<> remove() const;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.directory);
    visit.internal(2, self.path);
    visit.internal(3, self.v2);
    visit.internal(4, self.controllers);
  }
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

// A pod's cgroup, or one beneath that, in each hierarchy that this agent can write. There may be none.
struct PodCgroup {
  std::vector<Cgroup> parts;

  // Creates the cgroup unless it exists, and sets its limits.
  [[nodiscard]] Result<> create(const Limits& limits) const;
  [[nodiscard]] Result<> remove() const;
  // A sentence for each limit that is not enforced as given.
  [[nodiscard]] std::vector<std::string> warnings_for(const Limits& limits) const;

  [[nodiscard]] PodCgroup child(std::string_view name) const;
  // Enables the controllers for child cgroups. Under v2 this cgroup can then hold no process.
  void enable_child_limits() const;
  // Creates a child cgroup, and returns it with the controllers that the kernel gave it.
  [[nodiscard]] Result<PodCgroup> make_child(std::string_view name) const;

  // Writes cgroup.kill where the kernel has it. Also forbids forks for good, so that no process escapes on an
  // older kernel.
  void kill() const;

  [[nodiscard]] const Cgroup* with(std::string_view controller) const;
  // In this cgroup and beneath it, without zombies.
  [[nodiscard]] Result<std::set<Pid>> processes() const;
  // Counts zombies too, which cgroup.procs leaves out. Nothing without the pids controller.
  [[nodiscard]] std::optional<std::int64_t> tasks() const;
  [[nodiscard]] Bytes memory() const;
  [[nodiscard]] std::int64_t oom_kills() const;
};

}  // namespace picket::platform
