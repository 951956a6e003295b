#include "platform/linux/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "platform/linux/file.h"
#include "platform/linux/proc.h"

namespace picket::platform {
namespace {

constexpr MilliCpus kCpuCeiling{1'000'000'000};  // Keeps a quota within what the kernel takes.

std::optional<std::int64_t> read_number(const std::string& path) {
  const Result<std::string> text = read_file(path);
  return text ? parse_integer<std::int64_t>(trim(*text)) : std::nullopt;
}

void add_cpu(std::vector<Setting>& settings, bool v2, const Limits& limits) {
  // One CPU gets each version's default weight.
  const std::int64_t request = std::min(limits.cpu_request, kCpuCeiling).value;
  if (v2) {
    settings.push_back({"cpu.weight", std::to_string(std::clamp<std::int64_t>(request / 10, 1, 10'000))});
  } else {
    settings.push_back(
        {"cpu.shares", std::to_string(std::clamp<std::int64_t>(request * 1024 / 1000, 2, 1 << 18))});
  }
  if (!limits.cpu) return;
  const std::string quota = std::to_string(std::clamp(limits.cpu, kCpuFloor, kCpuCeiling).value * 100);
  // v1 refuses a quota above an ancestor's, which then is the tighter limit.
  settings.push_back(v2 ? Setting{"cpu.max", quota + " 100000"} : Setting{"cpu.cfs_quota_us", quota, EINVAL});
}

void add_memory(std::vector<Setting>& settings, bool v2, Bytes limit) {
  const std::string bytes = std::to_string(std::max(limit, kMemoryFloor).value);
  settings.push_back({v2 ? "memory.max" : "memory.limit_in_bytes", bytes});
  // Swap would let a pod outgrow its limit. These files need a kernel that accounts for it.
  settings.push_back(v2 ? Setting{"memory.swap.max", "0", ENOENT}
                        : Setting{"memory.memsw.limit_in_bytes", bytes, ENOENT});
}

// v1 counts a kill only in the victim's own cgroup.
std::int64_t oom_kills_in(const Cgroup& cgroup) {
  const Result<std::string> events =
      read_file(cgroup.file(cgroup.v2 ? "memory.events" : "memory.oom_control"));
  std::int64_t kills = keyed_number(events.value_or(""), "oom_kill").value_or(0);
  if (cgroup.v2) return kills;
  for (const Cgroup& child : cgroup.children()) kills += oom_kills_in(child);
  return kills;
}

Result<> add_processes(const Cgroup& cgroup, std::set<Pid>& pids) {
  const Result<std::string> list = read_file(cgroup.file("cgroup.procs"));
  const int code = list ? 0 : list.error().code;
  // The cgroup may have been removed, and a threaded cgroup's processes are listed in its parent.
  if (!list && code != ENOENT && code != ENODEV && code != EOPNOTSUPP) return fail(list.error());
  if (!list) return {};
  for (const std::string_view line : split(*list, '\n')) {
    if (const auto pid = parse_integer<std::int32_t>(line); pid > 0) pids.emplace(*pid);
  }
  for (const Cgroup& child : cgroup.children()) PICKET_TRY(add_processes(child, pids));
  return {};
}

}  // namespace

bool Cgroup::has(std::string_view controller) const {
  return std::ranges::find(controllers, controller) != controllers.end();
}

std::string Cgroup::file(std::string_view name) const { return fmt::format("{}/{}", directory, name); }

Cgroup Cgroup::child(std::string_view name) const {
  return {file(name), fmt::format("{}/{}", path, name), v2, controllers};
}

std::vector<Cgroup> Cgroup::children() const {
  std::vector<Cgroup> found;
  // Each child adds a link, which is cheaper to learn than a listing of its dozens of files.
  if (struct stat status{}; stat(directory.c_str(), &status) < 0 || status.st_nlink == 2) return found;
  for (const std::string& name : list_subdirectories(directory).value_or(std::vector<std::string>()))
    found.push_back(child(name));
  return found;
}

bool Cgroup::limits_cpu() const { return exists(file(v2 ? "cpu.max" : "cpu.cfs_quota_us")); }

Result<> Cgroup::remove() const {
  const auto removed = [&] { return rmdir(directory.c_str()) == 0 || errno == ENOENT; };
  if (removed()) return {};
  const std::vector<std::string> names = PICKET_TRY(list_subdirectories(directory));
  for (const std::string& name : names) PICKET_TRY(child(name).remove());
  if (removed()) return {};
  return fail(Error::from_errno(directory));
}

std::vector<Setting> settings_for(const Cgroup& cgroup, const Limits& limits) {
  std::vector<Setting> settings;
  if (cgroup.has("cpu")) add_cpu(settings, cgroup.v2, limits);
  if (cgroup.has("memory") && limits.memory) add_memory(settings, cgroup.v2, limits.memory);
  if (cgroup.has("pids")) settings.push_back({"pids.max", std::to_string(kMaxTasks)});
  return settings;
}

Result<> PodCgroup::create(const Limits& limits) const {
  for (const Cgroup& part : parts) {
    PICKET_TRY(make_directory(part.directory, 0755));
    Limits possible = limits;
    if (limits.cpu && !part.limits_cpu()) possible.cpu = {};
    for (const Setting& setting : settings_for(part, possible)) {
      const Result<> written = write_setting(part.file(setting.file), setting.value);
      if (!written && written.error().code != setting.harmless_errno) return fail(written.error());
    }
  }
  return {};
}

Result<> PodCgroup::remove() const {
  for (const Cgroup& part : parts) PICKET_TRY(part.remove());
  return {};
}

std::vector<std::string> PodCgroup::warnings_for(const Limits& limits) const {
  std::vector<std::string> warnings;
  if (limits.memory && limits.memory < kMemoryFloor) {
    warnings.push_back(
        fmt::format("a memory limit of {} bytes is too small to run under, so {}Mi is enforced",
                    limits.memory, kMemoryFloor.value >> 20));
  }
  const Cgroup* cpu = with("cpu");
  if (limits.cpu && (cpu == nullptr || !cpu->limits_cpu())) {
    warnings.emplace_back("the cpu limit is not enforced on this node");
  } else if (limits.cpu && limits.cpu < kCpuFloor) {
    warnings.push_back(fmt::format("a cpu limit of {}m is below the kernel's least, so {}m is enforced",
                                   limits.cpu, kCpuFloor));
  }
  return warnings;
}

PodCgroup PodCgroup::child(std::string_view name) const {
  PodCgroup beneath;
  for (const Cgroup& part : parts) beneath.parts.push_back(part.child(name));
  return beneath;
}

void PodCgroup::enable_child_limits() const {
  for (const Cgroup& part : parts) {
    if (!part.v2) continue;
    for (const std::string& name : part.controllers)
      std::ignore = write_setting(part.file("cgroup.subtree_control"), "+" + name);
  }
}

Result<PodCgroup> PodCgroup::make_child(std::string_view name) const {
  PodCgroup beneath = child(name);
  for (Cgroup& part : beneath.parts) {
    PICKET_TRY(make_directory(part.directory, 0755));
    if (!part.v2 || part.controllers.empty()) continue;
    const std::string offered = PICKET_TRY(read_file(part.file("cgroup.controllers")));
    std::erase_if(part.controllers, [&](const std::string& each) {
      return std::ranges::count(split(trim(offered), ' '), each) == 0;
    });
  }
  return beneath;
}

void PodCgroup::kill() const {
  for (const Cgroup& part : parts) {
    if (part.has("pids")) std::ignore = write_setting(part.file("pids.max"), "0");
    if (part.v2) std::ignore = write_setting(part.file("cgroup.kill"), "1");
  }
}

const Cgroup* PodCgroup::with(std::string_view controller) const {
  const auto part = std::ranges::find_if(parts, [&](const Cgroup& each) { return each.has(controller); });
  return part == parts.end() ? nullptr : &*part;
}

Result<std::set<Pid>> PodCgroup::processes() const {
  std::set<Pid> pids;
  for (const Cgroup& part : parts) PICKET_TRY(add_processes(part, pids));
  return pids;
}

std::optional<std::int64_t> PodCgroup::tasks() const {
  if (const Cgroup* part = with("pids")) {
    if (const auto count = read_number(part->file("pids.current"))) return count;
  }
  if (std::ranges::none_of(parts, [](const Cgroup& part) { return exists(part.directory); })) return 0;
  return std::nullopt;
}

Bytes PodCgroup::memory() const {
  const Cgroup* part = with("memory");
  if (!part) return {};
  return Bytes(read_number(part->file(part->v2 ? "memory.current" : "memory.usage_in_bytes")).value_or(0));
}

std::int64_t PodCgroup::oom_kills() const {
  const Cgroup* part = with("memory");
  return part != nullptr ? oom_kills_in(*part) : 0;
}

}  // namespace picket::platform
