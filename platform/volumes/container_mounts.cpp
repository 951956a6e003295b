#include "platform/volumes/container_mounts.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <set>

#include "platform/linux/file.h"
#include "platform/volumes/nfs_mount.h"

namespace picket::platform {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxOverlaidEntries = 4096;  // Each costs a mount.

Result<> checked(int result, std::string_view action) {
  if (result < 0) return fail(Error::from_errno(action));
  return {};
}

// Leads to the file itself, whatever has been mounted over it since.
fs::path path_through(const Fd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// Whoever owns a directory in the path can swap it for a link at any moment, to redirect what root does next.
// So each path that a pod chose is opened once, verified, and then used by its descriptor.
Result<Fd> pin(const fs::path& path) {
  if ((path / "").native().starts_with("/proc/")) return fail("that leads into /proc");
  Fd file = PICKET_TRY(open_file(path, O_PATH));
  if (read_link(path_through(file)) != path.native())
    return fail(fmt::format("{} leads through a symbolic link", path.native()));
  return file;
}

// Only root may mount, but anyone is as good as root in a user namespace, until exec.
Result<> enter_namespaces(int more) {
  const std::string user = fmt::format("{0} {0} 1", geteuid());
  const std::string group = fmt::format("{0} {0} 1", getegid());
  const bool is_root = geteuid() == 0;
  PICKET_TRY(
      checked(unshare(CLONE_NEWNS | more | (is_root ? 0 : CLONE_NEWUSER)), "making a mount namespace"));
  if (!is_root) {
    PICKET_TRY(write_setting("/proc/self/setgroups", "deny"));
    PICKET_TRY(write_setting("/proc/self/uid_map", user));
    PICKET_TRY(write_setting("/proc/self/gid_map", group));
  }
  // The node's mounts and unmounts come in, and none goes out.
  return checked(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "making the mounts private");
}

Result<> make_point(const fs::path& path, bool directory) {
  return checked(directory ? mkdir(path.c_str(), 0755) : mknod(path.c_str(), S_IFREG | 0644, 0),
                 "making a mount point");
}

Result<> bind_at_new_point(const fs::path& source, const fs::path& point, bool directory) {
  PICKET_TRY(make_point(point, directory));
  return checked(mount(source.c_str(), point.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "binding");
}

Result<> make_read_only(const fs::path& point) {
  struct statvfs now{};
  PICKET_TRY(checked(statvfs(point.c_str(), &now), point.native()));
  const auto kept = now.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);  // The same bits as MS_*.
  return checked(mount(nullptr, point.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr),
                 "making a mount read-only");
}

struct stat status_at(const fs::path& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return status;
}

// A container may have left a link there, to lead its next run out of the volume. No message quotes the path,
// which may have come from a Secret.
Result<Fd> open_within(Fd at, const fs::path& sub_path) {
  const mode_t mode = status_at(path_through(at)).st_mode & 07777U;
  for (const fs::path& step : sub_path) {
    if (step.empty()) continue;
    mkdirat(at.get(), step.c_str(), mode);
    Fd next(openat(at.get(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    if (!next || fstat(next.get(), &status) < 0) return fail(Error::from_errno("its subPath"));
    if (S_ISLNK(status.st_mode)) return fail("its subPath leads through a symbolic link");
    at = std::move(next);
  }
  return at;
}

Result<Fd> open_source(const Mount& wanted, const PodDirectory& pod, std::optional<UserId> user) {
  const auto descend = [&](Fd volume) { return open_within(std::move(volume), wanted.sub_path); };
  std::string volume = wanted.host_path.empty() ? pod.volume(wanted.volume) : wanted.host_path;
  // A container may mount one export at several paths.
  if (wanted.nfs && status_at(volume).st_dev == status_at(pod.volumes()).st_dev)
    PICKET_TRY(mount_nfs(*wanted.nfs, volume));
  // Only the agent writes such a volume, so this one link can be trusted.
  const std::string current = fmt::format("{}/{}", volume, kCurrentFiles);
  if (wanted.of_files && !wanted.sub_path.empty() && exists(current)) volume = current;
  if (!wanted.as_user) return open_file(volume, O_PATH).and_then(descend);
  setfsuid(user.value().value);
  Result<Fd> source = pin(volume).and_then(descend);
  setfsuid(geteuid());
  return source;
}

Result<> copy_entry(const fs::path& entry, const fs::path& point) {
  const Fd file = PICKET_TRY(open_file(entry, O_PATH | O_NOFOLLOW));
  struct stat status{};
  PICKET_TRY(checked(fstat(file.get(), &status), "reading it"));
  if (!S_ISLNK(status.st_mode)) return bind_at_new_point(path_through(file), point, S_ISDIR(status.st_mode));
  std::error_code gone;
  fs::copy_symlink(entry, point, gone);
  return {};
}

// Covers a directory with a tmpfs that has the same entries, each bound from below, and so room for more.
// Returns the tmpfs's device.
Result<dev_t> overlay_with_tmpfs(const fs::path& directory) {
  const Fd below = PICKET_TRY(pin(directory));
  const struct stat status = status_at(path_through(below));
  const std::string options = fmt::format("mode={:o}", status.st_mode & 07777U);
  PICKET_TRY(
      checked(mount("picket", path_through(below).c_str(), "tmpfs", MS_NOSUID | MS_NODEV, options.c_str()),
              "mounting a tmpfs"));
  std::error_code fault;
  // A process's root stays under what is mounted on it, but its parent leads to the top.
  const bool is_root = directory == "/";
  const Fd top = PICKET_TRY(is_root ? open_file("/..", O_PATH) : pin(directory));
  const fs::path above = path_through(top);
  if (!fs::is_empty(above, fault)) return fail(fmt::format("{} was moved", directory.native()));
  std::ignore = chown(above.c_str(), status.st_uid, status.st_gid);  // A user namespace has only one owner.

  std::size_t count = 0;
  for (fs::directory_iterator each(path_through(below), fault), end; each != end; each.increment(fault)) {
    if (++count > kMaxOverlaidEntries) {
      return fail(fmt::format("{} has over {} entries: create the mount point on the node",
                              directory.native(), kMaxOverlaidEntries));
    }
    const fs::path name = each->path().filename();
    const Result<> bound = copy_entry(each->path(), above / name);
    // What has gone meanwhile, or is closed to an agent that is not root, is no loss.
    if (!bound && bound.error().code != ENOENT && bound.error().code != EACCES)
      return fail(bound.error().while_doing((directory / name).native()));
  }
  if (fault && fault != std::errc::permission_denied)
    return fail(Error::from_errno(directory.native(), fault.value()));
  if (is_root) PICKET_TRY(checked(chroot(above.c_str()), "entering the new root"));
  struct stat made{};
  fstat(top.get(), &made);
  return made.st_dev;
}

class MountPlacer {
 public:
  Result<> place(const fs::path& staged, const Mount& wanted) {
    const fs::path point = PICKET_TRY(find_point(wanted.target, S_ISDIR(status_at(staged).st_mode)));
    if (point == "/") return fail("that is the root directory");
    if (S_ISDIR(status_at(staged).st_mode) != S_ISDIR(status_at(point).st_mode))
      return fail("one is a directory, and the other is not");
    const Fd pinned = PICKET_TRY(pin(point));
    PICKET_TRY(
        checked(mount(staged.c_str(), path_through(pinned).c_str(), nullptr, MS_MOVE, nullptr), "mounting"));
    const bool own = wanted.host_path.empty() || wanted.of_claim;
    is_own_[point] = own;
    if (!wanted.read_only) return {};
    // Now, so that the entries of a tmpfs laid over it are read-only too.
    if (!own) return make_read_only(point);
    to_seal_.push_back(point);
    return {};
  }

  // Mount points may be made in that directory's file system.
  void own(const fs::path& directory) { tmpfs_devices_.insert(status_at(directory).st_dev); }

  Result<> reserve(const fs::path& like, const Mount& wanted) {
    PICKET_TRY(find_point(wanted.target, S_ISDIR(status_at(like).st_mode)));
    return {};
  }

  // Once no more mount points are needed.
  Result<> seal() {
    for (const fs::path& point : to_seal_) PICKET_TRY(make_read_only(point));
    return {};
  }

 private:
  // Whether the volume that holds it is the pod's own. Nothing if it is in none.
  [[nodiscard]] std::optional<bool> is_in_own_volume(fs::path path) const {
    for (; path.has_relative_path(); path = path.parent_path()) {
      if (const auto found = is_own_.find(path); found != is_own_.end()) return found->second;
    }
    return std::nullopt;
  }

  Result<> make_room_in(const fs::path& directory) {
    const std::optional<bool> own = is_in_own_volume(directory);
    if (own.value_or(false) || tmpfs_devices_.contains(status_at(directory).st_dev)) return {};
    tmpfs_devices_.insert(PICKET_TRY(overlay_with_tmpfs(directory)));
    // New files there would seem to reach the node, and be lost. Better that they are refused.
    to_seal_.push_back(directory);
    return {};
  }

  Result<fs::path> find_point(const fs::path& target, bool directory) {
    std::error_code missing;
    fs::path point = fs::canonical(target, missing);
    if (!missing) return point;
    if (!target.has_relative_path()) return fail(Error::from_errno(target.native(), missing.value()));
    const fs::path parent = PICKET_TRY(find_point(target.parent_path(), true));
    PICKET_TRY(make_room_in(parent));
    const Fd within = PICKET_TRY(pin(parent));
    point = path_through(within) / target.filename();
    unlink(point.c_str());  // A link that leads nowhere.
    // Another container may have made it, in a volume that they share.
    if (const Result<> made = make_point(point, directory); !made && made.error().code != EEXIST)
      return fail(made.error());
    return parent / target.filename();
  }

  std::map<fs::path, bool> is_own_;  // By mount point.
  std::set<dev_t> tmpfs_devices_;
  std::vector<fs::path> to_seal_;
};

auto naming_mount(const Mount& each) {
  return [&each](const Error& error) {
    return error.while_doing(fmt::format("cannot mount volume \"{}\" at {}", each.volume, each.target));
  };
}

Result<> mount_all(const ContainerSpec& spec, const PodDirectory& pod, const std::string& scratch) {
  std::vector<Mount> mounts = spec.mounts;
  std::ranges::sort(mounts, {}, &Mount::target);  // Outer ones first.

  // All are bound first, to a place that no bind copies, so that none is hidden by another or includes one.
  const std::string stage_path = pod.volume(".stage");
  PICKET_TRY(make_directory(stage_path, 0700));
  PICKET_TRY(checked(mount("picket", stage_path.c_str(), "tmpfs", 0, "mode=700"), "mounting a tmpfs"));
  PICKET_TRY(checked(mount(nullptr, stage_path.c_str(), nullptr, MS_UNBINDABLE, nullptr), "staging mounts"));
  const Fd stage = PICKET_TRY(open_file(stage_path, O_PATH));
  const auto staged = [&](std::size_t index) { return path_through(stage) / std::to_string(index); };
  for (std::size_t index = 0; index < mounts.size(); ++index)
    PICKET_TRY(stage_mount(mounts[index], pod, spec.user, staged(index)));
  const fs::path home = staged(mounts.size());
  PICKET_TRY(bind_at_new_point(scratch, home, true));

  std::error_code ignored;
  MountPlacer placer;
  for (std::size_t index = 0; index < mounts.size(); ++index)
    PICKET_TRY(placer.place(staged(index), mounts[index]).map_error(naming_mount(mounts[index])));
  if (!fs::equivalent(scratch, home, ignored)) PICKET_TRY(placer.place(home, {.target = scratch}));
  umount2(path_through(stage).c_str(), MNT_DETACH);
  return placer.seal();
}

}  // namespace

Result<> check_private_mounts() {
  static std::atomic<bool> possible = false;
  if (possible) return {};
  const pid_t child = fork();
  if (child == 0) _exit(enter_namespaces(CLONE_NEWUTS) ? EXIT_SUCCESS : EXIT_FAILURE);
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    return fail(Error::from_errno("trying a mount namespace"));
  possible = status == 0;
  if (possible) return {};
  return fail(fmt::format("the pod needs mounts of its own, for which the agent needs {}",
                          geteuid() == 0 ? "CAP_SYS_ADMIN" : "root or unprivileged user namespaces"));
}

Result<> enter_own_mounts(const ContainerSpec& spec, const PodDirectory& pod, const std::string& scratch) {
  const std::string& name = spec.hostname;
  PICKET_TRY(enter_namespaces(name.empty() ? 0 : CLONE_NEWUTS));
  if (!name.empty()) PICKET_TRY(checked(sethostname(name.data(), name.size()), "setting the host name"));
  umask(0);
  return spec.mounts.empty() ? Result<>() : mount_all(spec, pod, scratch);
}

Result<> enter_private_mounts() { return enter_namespaces(0); }

Result<> stage_mount(const Mount& wanted, const PodDirectory& pod, std::optional<UserId> user,
                     const std::string& path) {
  const Fd source = PICKET_TRY(open_source(wanted, pod, user).map_error(naming_mount(wanted)));
  const fs::path from = path_through(source);
  return bind_at_new_point(from, path, S_ISDIR(status_at(from).st_mode)).map_error(naming_mount(wanted));
}

Result<> place_in_own_root(std::vector<StagedMount> mounts) {
  std::ranges::sort(mounts, {}, [](const StagedMount& each) { return each.wanted.target; });
  MountPlacer placer;
  placer.own("/");
  for (const auto& [wanted, path, point_only] : mounts)
    PICKET_TRY((point_only ? placer.reserve(path, wanted) : placer.place(path, wanted))
                   .map_error(naming_mount(wanted)));
  return placer.seal();
}

Result<> join_mounts_of(Pid process) {
  for (const std::string_view kind : {"user", "uts", "mnt"}) {
    // A user namespace would be one that the pod made, and whose owner could then trace root.
    if (kind == "user" && geteuid() == 0) continue;
    const std::string theirs = fmt::format("/proc/{}/ns/{}", process, kind);
    if (read_link(theirs) == read_link(fmt::format("/proc/self/ns/{}", kind))) continue;
    const Fd space = PICKET_TRY(open_file(theirs, O_RDONLY));
    PICKET_TRY(checked(setns(space.get(), 0), "joining the container's mounts"));
  }
  return {};
}

}  // namespace picket::platform
