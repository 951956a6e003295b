#include "platform/linux/host.h"

#include <sched.h>
#include <sys/random.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>

#include "base/check.h"
#include "base/text.h"
#include "platform/linux/cgroup_tree.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

// The binary's own, not the kernel's: a 32-bit system often runs on a 64-bit kernel.
#if defined(__x86_64__)
constexpr const char* kArch = "amd64";
#elif defined(__aarch64__)
constexpr const char* kArch = "arm64";
#elif defined(__arm__)
constexpr const char* kArch = "arm";
#else
#error "picket runs on amd64, arm64 and arm"
#endif

Bytes bytes(std::uint64_t units, std::uint64_t unit) {
  return Bytes(static_cast<std::int64_t>(units * unit));
}

// The lowest limit of this process's cgroup and of those above it.
Bytes within_cgroup_limits(Bytes memory) {
  const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
  for (const Cgroup& own : locate_cgroups(mounts, read_file("/proc/self/cgroup").value_or(""), "")) {
    for (std::filesystem::path each = own.directory; platform::exists(each / "cgroup.procs");
         each = each.parent_path()) {
      const std::string text =
          read_file(each / (own.v2 ? "memory.max" : "memory.limit_in_bytes")).value_or("");
      memory = std::min(memory, Bytes(parse_integer<std::int64_t>(trim(text)).value_or(memory.value)));
    }
  }
  return memory;
}

std::string read_distribution() {
  constexpr std::string_view kKey = "PRETTY_NAME=";
  std::string release = read_file("/etc/os-release").value_or("");
  std::erase(release, '"');
  for (const std::string_view line : split(release, '\n')) {
    if (line.starts_with(kKey)) return std::string(line.substr(kKey.size()));
  }
  return "Linux";
}

}  // namespace

Result<BootId> read_boot_id() {
  const std::string text = PICKET_TRY(read_file("/proc/sys/kernel/random/boot_id"));
  return BootId(trim(text));
}

Result<Host> read_host(const std::string& data_dir) {
  utsname names{};
  cpu_set_t cpus{};
  struct sysinfo memory{};
  struct statvfs disk{};
  if (uname(&names) < 0) return fail(Error::from_errno("reading the host name"));
  if (sched_getaffinity(0, sizeof cpus, &cpus) < 0) return fail(Error::from_errno("counting CPUs"));
  if (sysinfo(&memory) < 0) return fail(Error::from_errno("measuring memory"));
  if (statvfs(data_dir.c_str(), &disk) < 0) return fail(Error::from_errno(data_dir));
  BootId boot = PICKET_TRY(read_boot_id());
  return Host{.name = names.nodename,
              .arch = kArch,
              .boot = std::move(boot),
              .cpu = MilliCpus(CPU_COUNT(&cpus) * 1000),
              .memory = bytes(memory.totalram, memory.mem_unit),
              .own_memory = within_cgroup_limits(bytes(memory.totalram, memory.mem_unit)),
              .disk = bytes(disk.f_blocks, disk.f_frsize),
              .kernel = names.release,
              .distribution = read_distribution()};
}

const char* own_architecture() { return kArch; }

Instant boot_time() {
  timespec now{};
  PICKET_CHECK(clock_gettime(CLOCK_BOOTTIME, &now) == 0);
  return Instant(std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec / 1'000'000));
}

WallTime wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

std::string random_bytes(std::size_t count) {
  std::string random(count, '\0');
  for (std::size_t filled = 0; filled < count;) {
    const ssize_t size = TEMP_FAILURE_RETRY(getrandom(&random[filled], count - filled, 0));
    PICKET_CHECK(size > 0);
    filled += static_cast<std::size_t>(size);
  }
  return random;
}

}  // namespace picket::platform
