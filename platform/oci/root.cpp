#include "platform/oci/root.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "platform/volumes/container_mounts.h"

namespace picket::platform::oci {
namespace {

namespace fs = std::filesystem;

constexpr off_t kMaxAccountsFile = 4 << 20;

template <class Work>
std::invoke_result_t<Work> inside(const std::string& root, Work work) {
  const Fd outside = PICKET_TRY(open_file("/", O_PATH));
  if (chroot(root.c_str()) < 0 || chdir("/") < 0) return fail(Error::from_errno("cannot enter the image"));
  auto outcome = work();
  if (fchdir(outside.get()) < 0 || chroot(".") < 0) return fail(Error::from_errno("cannot leave the image"));
  return outcome;
}

Result<> take_groups(const Identity& identity) {
  std::vector<gid_t> groups(identity.more_groups.size());
  std::ranges::transform(identity.more_groups, groups.begin(), &GroupId::value);
  if (setgroups(groups.size(), groups.data()) < 0)
    return fail(Error::from_errno("cannot take a tenant's groups"));
  setfsgid(identity.group.value);
  return {};
}

// Empty if it is missing. A FIFO or a device is never opened.
Result<std::string> read_plain(const char* path) {
  struct stat status{};
  if (stat(path, &status) < 0) return "";
  if (!S_ISREG(status.st_mode) || status.st_size > kMaxAccountsFile)
    return fail(fmt::format("the image's {} is not a plain file of at most 4 MiB", path));
  return read_file(path);
}

bool is_at_or_under(const std::string& path, std::string_view top) {
  return (fs::path(path).lexically_normal() / "").native().starts_with(fmt::format("{}/", top));
}

bool is_covered_by_runtime(const std::string& path) {
  return is_at_or_under(path, "/dev") || is_at_or_under(path, "/sys");
}

Result<> mount_overlay(const ContainerSpec& spec, const Bundle& bundle) {
  // By relative names, since a path may hold the characters that separate options.
  if (chdir(bundle.path.c_str()) < 0 || symlink(spec.image.value().root.c_str(), "image") < 0)
    return fail(Error::from_errno(bundle.path));
  for (const char* name : {"upper", "work", "root"}) PICKET_TRY(make_directory(name, 0755));
  const unsigned long flags = MS_NODEV | (spec.confined ? MS_NOSUID : 0);
  const std::string layers = "lowerdir=image,upperdir=upper,workdir=work";
  // Without `volatile` (Linux 5.10), the container's last process syncs the node's disk on its way out.
  for (const std::string& options : {layers + ",volatile", layers}) {
    if (mount("overlay", "root", "overlay", flags, options.c_str()) == 0) return {};
  }
  return fail(
      Error::from_errno("cannot mount the image with overlayfs, over the file system of the scratch space"));
}

// Makes `path` a directory that root owns, whatever the image has there.
Result<> reclaim_directory(const char* path) {
  unlink(path);
  PICKET_TRY(make_directory(path, 0755));
  if (chown(path, 0, 0) < 0) return fail(Error::from_errno(path));
  return {};
}

// runc looks up a group's number as a name first, so "61001:x:6:" would give a tenant the node's disks.
Result<> reclaim_groups() {
  const std::string listed = PICKET_TRY(read_plain("/etc/group"));
  std::string kept;
  for (const std::string_view line : split(listed, '\n')) {
    if (!line.empty() && (std::isalpha(static_cast<unsigned char>(line[0])) != 0 || line[0] == '_'))
      kept += fmt::format("{}\n", line);
  }
  PICKET_TRY(reclaim_directory("/etc"));
  unlink("/etc/group");
  const Fd file = PICKET_TRY(open_file("/etc/group", O_WRONLY | O_CREAT | O_EXCL));
  if (fchmod(file.get(), 0644) < 0 || write(file.get(), kept.data(), kept.size()) != std::ssize(kept))
    return fail(Error::from_errno("/etc/group"));
  return {};
}

std::optional<std::int64_t> mount_id_of(const char* path) {
  const Result<Fd> file = open_file(path, O_PATH | O_NOFOLLOW);
  const std::string info =
      file ? read_file(fmt::format("/proc/self/fdinfo/{}", file->get())).value_or("") : "";
  return keyed_number(info, "mnt_id:");
}

// An image's VOLUME is a directory that stays writable under readOnlyRootFilesystem.
Result<> make_image_volume(const ContainerSpec& spec, const std::string& path) {
  std::error_code fault;
  fs::create_directories(path, fault);
  const std::string real = fs::canonical(path, fault);
  if (fault || !spec.privileges.read_only_root || real == "/" || is_covered_by_runtime(real) ||
      is_at_or_under(real, "/proc")) {
    return {};
  }
  return mount_at(real, real, nullptr, MS_BIND);
}

// Called before any volume is mounted, so that nothing that root does in the image can reach the node.
Result<> sanitize_image(const ContainerSpec& spec) {
  for (const char* path : {"/proc", "/dev", "/sys"}) PICKET_TRY(reclaim_directory(path));
  for (const std::string& path : spec.image.value().config.volumes) PICKET_TRY(make_image_volume(spec, path));
  if (!spec.confined) return {};
  PICKET_TRY(reclaim_groups());
  std::error_code left_to_tenant;
  fs::create_directories(directory_of(spec), left_to_tenant);
  return {};
}

// The files that a kubelet gives each container. Where the pod has none of its own, they are the node's.
Result<std::vector<Mount>> with_own_files(const ContainerSpec& spec, const Bundle& bundle) {
  std::vector<Mount> mounts = spec.mounts;
  const auto add = [&](const std::string& target, const std::string& source, const std::string& text,
                       mode_t mode, bool read_only) -> Result<> {
    // A file that a hostPath volume has is the author's choice, and no mount point is made on the node.
    const auto covers_it = [&](const Mount& each) {
      return each.target == target || (!each.host_path.empty() && is_at_or_under(target, each.target));
    };
    if (std::ranges::any_of(spec.mounts, covers_it)) return {};
    const Fd file = PICKET_TRY(open_file(source, O_WRONLY | O_CREAT));
    if (fchmod(file.get(), mode) < 0 || write(file.get(), text.data(), text.size()) != std::ssize(text))
      return fail(Error::from_errno(target));
    mounts.push_back({.volume = target, .host_path = source, .target = target, .read_only = read_only});
    return {};
  };
  for (const std::string name : {"hosts", "resolv.conf", "hostname"}) {
    const std::string text =
        name == "hostname" ? spec.hostname + '\n' : read_file("/etc/" + name).value_or("");
    PICKET_TRY(add("/etc/" + name, fmt::format("{}/{}", bundle.path, name), text, 0644,
                   spec.privileges.read_only_root));
  }
  PICKET_TRY(add(spec.termination.path, bundle.termination_log(), "", 0666, /*read_only=*/false));
  return mounts;
}

// The runtime mounts these as root, so their paths must be ones that a tenant cannot redirect.
bool is_safe_for_tenant(const Mount& mount, const Bundle& bundle) {
  if (mount.host_path == bundle.termination_log()) return mount.target == kDefaultTerminationPath;
  return mount.target == "/dev/shm" && !mount.as_user;
}

Result<> place_volumes(const ContainerSpec& spec, const std::vector<StagedMount>& staged) {
  PICKET_TRY(place_in_own_root(staged));
  if (spec.confined && mount_id_of("/etc/group") != mount_id_of("/"))
    return fail("a tenant's volume cannot cover an image's /etc or /etc/group");
  return {};
}

}  // namespace

Result<Accounts> read_accounts(const ImageSpec& image) {
  return inside(image.root, []() -> Result<Accounts> {
    std::string users = PICKET_TRY(read_plain("/etc/passwd"));
    std::string groups = PICKET_TRY(read_plain("/etc/group"));
    return Accounts{std::move(users), std::move(groups)};
  });
}

Result<std::vector<DeviceMount>> build_root(const ContainerSpec& spec, const Identity& identity,
                                            const PodDirectory& pod, const Bundle& bundle) {
  const std::vector<Mount> mounts = PICKET_TRY(with_own_files(spec, bundle));
  PICKET_TRY(mount_overlay(spec, bundle));
  PICKET_TRY(inside(bundle.root(), [&] { return sanitize_image(spec); }));

  // The stage is unbindable, so that a volume that holds it brings no other volume along.
  PICKET_TRY(mount_at(bundle.in_memory(), "", nullptr, MS_UNBINDABLE));
  const Fd stage = PICKET_TRY(open_file(bundle.in_memory(), O_PATH));
  const Fd outside = PICKET_TRY(open_file("/", O_PATH));
  if (spec.confined) PICKET_TRY(take_groups(identity));
  std::vector<StagedMount> staged;
  std::vector<DeviceMount> left;
  for (const Mount& each : mounts) {
    const std::string name = fmt::format("volume-{}", staged.size() + left.size());
    PICKET_TRY(stage_mount(each, pod, spec.user, bundle.in_memory(name)));
    if (!is_covered_by_runtime(each.target)) {
      staged.push_back({each, fmt::format("/proc/self/fd/{}/{}", stage.get(), name)});
    } else if (spec.confined && !is_safe_for_tenant(each, bundle)) {
      return fail(
          fmt::format("cannot mount volume \"{}\" at {}: in /dev and /sys, a tenant may only mount an "
                      "emptyDir at /dev/shm",
                      each.volume, each.target));
    } else {
      left.push_back({bundle.in_memory(name), each.target, "", {"rbind", each.read_only ? "ro" : "rw"}});
    }
  }
  PICKET_TRY(take_groups({}));
  std::ranges::sort(left, {}, &DeviceMount::path);
  std::error_code ignored;
  for (const DeviceMount& each : spec.devices.mounts) {
    left.push_back(each);
    const std::string like = fmt::format("/proc/self/fd/{}/{}", outside.get(),
                                         fs::weakly_canonical(each.host_path, ignored).native());
    if (!is_covered_by_runtime(each.path))
      staged.push_back({{.volume = each.host_path, .target = each.path}, exists(like) ? like : "/", true});
  }

  const std::string proc = bundle.root() + "/proc";
  PICKET_TRY(mount_at(proc, "/proc", nullptr, MS_BIND | MS_REC));
  PICKET_TRY(inside(bundle.root(), [&] { return place_volumes(spec, staged); }));
  if (umount2(proc.c_str(), MNT_DETACH) < 0) return fail(Error::from_errno(proc));
  PICKET_TRY(mount_at(bundle.in_memory(), "", nullptr, MS_PRIVATE));
  return left;
}

Result<std::string> reach_as_tenant(const Identity& tenant, const std::string& root,
                                    const std::string& directory) {
  PICKET_TRY(take_groups(tenant));
  Result<std::string> reached = inside(root, [&]() -> Result<std::string> {
    setfsuid(tenant.user.value);
    std::error_code fault;
    fs::create_directories(directory, fault);
    fs::current_path(directory, fault);
    setfsuid(geteuid());
    std::string real = fault ? "" : fs::current_path(fault).native();
    if (!real.starts_with('/') || is_covered_by_runtime(real) || is_at_or_under(real, "/proc")) {
      return fail(Error::from_errno(fmt::format("cannot enter the working directory {}", directory),
                                    fault ? fault.value() : EACCES));
    }
    return real;
  });
  PICKET_TRY(take_groups({}));
  return reached;
}

}  // namespace picket::platform::oci
