#include "platform/teardown/fuse_wait.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr int kMinorBits = 20;  // Of a device number inside the kernel.

std::vector<FuseMount> fuse_mounts_of(Pid task) { return parse_fuse_mounts(read_proc(task, "mountinfo")); }

std::int64_t descriptor_fact(Pid task, std::string_view descriptor, std::string_view key) {
  return keyed_number(read_proc(task, fmt::format("fdinfo/{}", descriptor)), key).value_or(0);
}

// The mount of the descriptor that is the first argument of the thread's system call. None for a call on a
// path, or during an exit.
MountId mount_in_use(Pid thread) {
  const std::optional<SystemCall> call = parse_system_call(read_proc(thread, "syscall"));
  return MountId(call ? descriptor_fact(thread, std::to_string(call->first_argument), "mnt_id:") : 0);
}

bool sees_mount(Pid task, MountId id) {
  return ("\n" + read_proc(task, "mountinfo")).find(fmt::format("\n{} ", id)) != std::string::npos;
}

// A filesystem that was lazily unmounted is in no table, but its daemon still has its connection.
std::vector<FuseMount> unmounted(const std::vector<FuseDaemon>& daemons,
                                 const std::vector<FuseMount>& known) {
  std::vector<FuseMount> mounts;
  for (const FuseDaemon& daemon : daemons) {
    if (daemon.connection && std::ranges::count(known, daemon.connection, &FuseMount::connection) == 0)
      mounts.push_back({.connection = daemon.connection});
  }
  return mounts;
}

std::vector<FuseMount> suspect_mounts(Pid thread, const std::vector<FuseDaemon>& daemons) {
  const std::vector<FuseMount> visible = fuse_mounts_of(thread);
  // A descriptor may have come from another mount namespace, most likely the daemon's.
  std::vector<FuseMount> known = visible;
  for (const FuseDaemon& daemon : daemons)
    std::ranges::move(fuse_mounts_of(daemon.process.pid), std::back_inserter(known));
  const MountId used = mount_in_use(thread);
  if (const auto found = std::ranges::find(known, used, &FuseMount::id); found != known.end())
    return {*found};

  std::vector<FuseMount> suspects = unmounted(daemons, known);
  if (!used || sees_mount(thread, used)) std::ranges::copy(visible, std::back_inserter(suspects));
  return suspects;
}

}  // namespace

// "72 52 0:44 / /mnt/a\040b rw,nosuid shared:5 - fuse.sshfs host: rw,user_id=0"
std::vector<FuseMount> parse_fuse_mounts(std::string_view mountinfo) {
  std::vector<FuseMount> mounts;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3].substr(0, fields[fields.size() - 3].find('.'));
    const std::vector<std::string_view> device = split(fields[2], ':');
    if ((type != "fuse" && type != "fuseblk") || device.size() != 2) continue;
    const auto number = [](std::string_view text) -> std::int64_t {
      return parse_integer<std::uint32_t>(text).value_or(0);
    };
    mounts.push_back({MountId(number(fields[0])),
                      FuseConnection(number(device[0]) << kMinorBits | number(device[1])),
                      std::string(fields[4])});
  }
  return mounts;
}

std::vector<FuseDaemon> find_fuse_daemons(const std::vector<Task>& processes) {
  namespace fs = std::filesystem;
  std::vector<FuseDaemon> daemons;
  for (const Task& task : processes) {
    const Pid pid = task.process.pid;
    std::error_code fault;
    for (fs::directory_iterator each(proc_path(pid, "fd"), fault), end; each != end; each.increment(fault)) {
      if (read_link(each->path()) != "/dev/fuse") continue;
      const std::string descriptor = each->path().filename();
      daemons.push_back(
          {{pid, task.comm}, FuseConnection(descriptor_fact(pid, descriptor, "fuse_connection:"))});
    }
  }
  return daemons;
}

bool is_fuse_wait(std::string_view wchan) {
  return wchan.starts_with("request_wait_answer") || wchan.find("fuse_") != wchan.npos;
}

FuseWait trace_fuse_wait(Pid thread, const std::vector<FuseDaemon>& daemons) {
  const std::vector<FuseMount> mounts = suspect_mounts(thread, daemons);
  const auto mounts_of = [&](FuseConnection connection) {
    return std::ranges::count(mounts, connection, &FuseMount::connection);
  };
  FuseWait wait;
  if (!mounts.empty() && mounts_of(mounts.front().connection) == std::ssize(mounts))
    wait.mount = mounts.front();
  // A pod may have it at a path that means nothing on the node.
  if (wait.mount) {
    const std::vector<FuseMount> own = fuse_mounts_of(Pid(getpid()));
    const auto same = std::ranges::find(own, wait.mount->connection, &FuseMount::connection);
    if (same != own.end()) wait.mount->directory = same->directory;
  }
  // Where the kernel tells connections, a daemon with none has yet to mount.
  const bool told =
      std::ranges::any_of(daemons, [](const FuseDaemon& each) { return bool(each.connection); });
  for (const FuseDaemon& daemon : daemons) {
    const bool cleared =
        told && (!daemon.connection || (!mounts.empty() && mounts_of(daemon.connection) == 0));
    if (!cleared && std::ranges::count(wait.daemons, daemon.process) == 0)
      wait.daemons.push_back(daemon.process);
  }
  return wait;
}

}  // namespace picket::platform
