#include "platform/volumes/pod_volumes.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "platform/linux/file.h"
#include "platform/linux/host.h"
#include "platform/linux/namespaces.h"
#include "platform/volumes/claim_directory.h"
#include "platform/volumes/container_mounts.h"
#include "platform/volumes/host_path.h"
#include "platform/volumes/nfs_mount.h"
#include "platform/volumes/resolv_conf.h"

namespace picket::platform {
namespace {

Result<> write_whole(const Fd& file, std::string_view bytes) {
  const ssize_t written = pwrite(file.get(), bytes.data(), bytes.size(), 0);
  if (written == std::ssize(bytes)) return {};
  return fail(Error::from_errno("writing", written < 0 ? errno : ENOSPC));
}

// In place, since the file itself is mounted. It never shrinks, so one write replaces all of it.
Result<> write_etc_file(const std::string& path, std::string text) {
  const Fd file = PICKET_TRY(open_file(path, O_RDWR | O_CREAT));
  const std::string old = PICKET_TRY(read_all(file));
  text.resize(std::max(text.size(), old.size()), '\n');
  fchmod(file.get(), 0644);
  return text == old ? Result<>() : write_whole(file, text);
}

Result<> write_hosts(const std::string& path, const std::string& hosts) {
  return write_etc_file(path, fmt::format("127.0.0.1\tlocalhost\n{}\n# The node's own:\n{}\n", hosts,
                                          read_file("/etc/hosts").value_or("")));
}

// A reader sees the old file or the new, and never a part.
Result<> replace_file(const std::string& directory, const VolumeSpec& volume, const VolumeFile& file) {
  const std::filesystem::path path = std::filesystem::path(directory) / file.path;
  if (file.is_link ? read_link(path) == file.content : read_file(path) == file.content) return {};
  PICKET_TRY(make_parents(path.parent_path()));
  const std::string draft = directory + "/..new";  // No key starts so.
  unlink(draft.c_str());
  if (file.is_link) {
    if (symlink(file.content.c_str(), draft.c_str()) == 0 && rename(draft.c_str(), path.c_str()) == 0)
      return {};
    return fail(Error::from_errno(file.path));
  }
  const Fd written = PICKET_TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
  PICKET_TRY(write_whole(written, file.content));
  // A user that the agent cannot become is the container's fault, which shows when it starts.
  std::ignore = fchown(written.get(), volume.owner.value_or(UserId(geteuid())).value,
                       volume.group.value_or(GroupId(getegid())).value);
  rmdir(path.c_str());  // A subPath may have made one while the key was missing.
  if (fchmod(written.get(), file.mode | (volume.group ? 0440U : 0U)) < 0 ||
      rename(draft.c_str(), path.c_str()) < 0) {
    return fail(Error::from_errno(file.path));
  }
  return {};
}

// As the kubelet does it: each name is a link through `..data`, so that all files change at one moment, and
// programs that watch for that link's replacement notice.
Result<> replace_all_files(const std::string& directory, const VolumeSpec& volume) {
  const std::filesystem::path top = directory;
  const std::string old = read_link(top / kCurrentFiles);
  const std::string fresh = ".." + to_hex(random_bytes(8));
  const std::string draft = top / "..data_tmp";
  const auto publish = [&]() -> Result<> {
    PICKET_TRY(make_directory(top / fresh, 0755));
    for (const VolumeFile& file : volume.files) PICKET_TRY(replace_file(top / fresh, volume, file));
    unlink(draft.c_str());
    if (symlink(fresh.c_str(), draft.c_str()) < 0 || rename(draft.c_str(), (top / kCurrentFiles).c_str()) < 0)
      return fail(Error::from_errno(kCurrentFiles));
    return {};
  };
  if (Result<> published = publish(); !published) {
    std::ignore = remove_tree(top / fresh);
    return published;
  }
  for (const VolumeFile& file : volume.files) {
    const std::filesystem::path name = *std::filesystem::path(file.path).begin();
    if (symlink((kCurrentFiles / name).c_str(), (top / name).c_str()) < 0 && errno != EEXIST)
      return fail(Error::from_errno(file.path));
  }
  return old.empty() ? Result<>() : remove_tree(top / old);
}

// Only files on the last list are removed: the rest are where other volumes are mounted.
Result<> write_files(const std::string& directory, const VolumeSpec& volume) {
  const std::string list = directory + ".list";
  const std::string listed = read_file(list).value_or("");
  const std::string current = fmt::format("{}/{}", directory, kCurrentFiles);
  // A volume keeps the layout that its pod started with.
  const bool linked = exists(current) || (volume.linked && listed.empty());
  const auto entry_of = [&](std::string_view path) { return linked ? path.substr(0, path.find('/')) : path; };

  std::string paths;
  std::set<std::string_view> entries;
  for (const VolumeFile& file : volume.files) {
    paths += file.path + '\0';
    entries.insert(entry_of(file.path));
    if (!linked) PICKET_TRY(replace_file(directory, volume, file));
  }
  const auto is_written = [&](const VolumeFile& file) {
    return read_file(fmt::format("{}/{}", current, file.path)) == file.content;
  };
  if (linked && (listed != paths || !exists(current) || !std::ranges::all_of(volume.files, is_written)))
    PICKET_TRY(replace_all_files(directory, volume));
  if (listed == paths) return {};
  for (const std::string_view path : split(listed, '\0')) {
    if (!path.empty() && !entries.contains(entry_of(path)))
      unlink(fmt::format("{}/{}", directory, entry_of(path)).c_str());
  }
  return write_whole(PICKET_TRY(open_file(list, O_WRONLY | O_CREAT | O_TRUNC)), paths);
}

bool is_mounted_on(const std::string& directory) {
  struct stat own{};
  struct stat parent{};
  return stat(directory.c_str(), &own) == 0 && stat((directory + "/..").c_str(), &parent) == 0 &&
         own.st_dev != parent.st_dev;
}

// Returns false if this agent may not.
Result<bool> mount_memory(const std::string& directory, Bytes size) {
  const std::string options = size ? fmt::format("size={}", size) : "";
  if (is_mounted_on(directory) ||
      mount("picket", directory.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, options.c_str()) == 0) {
    return true;
  }
  if (errno == EPERM) return false;
  return fail(Error::from_errno("mounting a tmpfs"));
}

Result<> set_up_volume(const std::string& path, const VolumeSpec& volume,
                       std::vector<std::string>& warnings) {
  if (volume.kind == VolumeKind::kHostPath) return check_host_path(volume.host);
  if (volume.kind == VolumeKind::kClaim) return {};
  if (volume.kind == VolumeKind::kNfs) return make_directory(path, 0700);
  if (volume.kind == VolumeKind::kHosts) return write_hosts(path, volume.hosts);
  if (volume.kind == VolumeKind::kResolver)
    return write_etc_file(path, resolv_conf_of(volume.resolver, read_file("/etc/resolv.conf").value_or("")));
  if (volume.kind == VolumeKind::kIpcNamespace)
    return make_namespace(CLONE_NEWIPC, path, [&] { return write_sysctls(volume.sysctls); });
  const mode_t mode = volume.kind == VolumeKind::kFiles ? 0755 : 0777 | (volume.in_memory ? S_ISVTX : 0);
  PICKET_TRY(make_directory(path, mode));
  if (volume.in_memory && !PICKET_TRY(mount_memory(path, volume.size))) {
    warnings.push_back(
        fmt::format("volume {} is on the node's disk, since only root can keep it in memory", volume.name));
  }
  if (volume.group) std::ignore = chown(path.c_str(), geteuid(), volume.group->value);
  chmod(path.c_str(), volume.group ? mode | S_ISGID : mode);
  return volume.kind == VolumeKind::kFiles ? write_files(path, volume) : Result<>();
}

// Kubernetes' words.
Error mount_fault(const VolumeSpec& volume, const Error& error) {
  return error.while_doing(fmt::format("MountVolume.SetUp failed for volume \"{}\"", volume.name));
}

}  // namespace

PodVolumes::PodVolumes(PodDirectory pod, std::vector<VolumeSpec> wanted)
    : pod_(std::move(pod)), wanted_(std::make_shared<const std::vector<VolumeSpec>>(std::move(wanted))) {}

bool PodVolumes::want(const std::vector<VolumeSpec>& volumes) {
  const std::lock_guard lock(wanting_);
  if (*wanted_ == volumes) return false;
  wanted_ = std::make_shared<const std::vector<VolumeSpec>>(volumes);
  return true;
}

PodVolumes::Wanted PodVolumes::wanted() {
  const std::lock_guard lock(wanting_);
  return wanted_;
}

Result<std::vector<std::string>> PodVolumes::create() {
  PICKET_TRY(check_private_mounts());
  const std::lock_guard lock(working_);
  PICKET_TRY(make_directory(pod_.path, 0711));
  PICKET_TRY(make_directory(pod_.volumes(), 0700));  // The only way in is by the pod's own mounts.
  std::vector<std::string> warnings;
  const Wanted volumes = wanted();
  for (const VolumeSpec& volume : *volumes) {
    const Result<> made = set_up_volume(pod_.volume(volume.name), volume, warnings);
    if (!made) return fail(mount_fault(volume, made.error()));
  }
  return warnings;
}

Result<std::vector<std::string>> PodVolumes::prepare_lasting() {
  std::vector<std::string> warnings;
  Result<> outcome;
  const Wanted volumes = wanted();
  for (const VolumeSpec& volume : *volumes) {
    Result<> prepared;
    if (volume.kind == VolumeKind::kClaim) prepared = prepare_claim(volume, warnings);
    if (volume.kind == VolumeKind::kNfs) prepared = check_nfs_client();
    if (outcome && !prepared) outcome = fail(mount_fault(volume, prepared.error()));
  }
  PICKET_TRY(outcome);
  return warnings;
}

Result<> PodVolumes::refresh() {
  const std::lock_guard lock(working_);
  std::vector<std::string> warnings;
  Result<> outcome;
  const Wanted volumes = wanted();
  for (const VolumeSpec& volume : *volumes) {
    const std::string path = pod_.volume(volume.name);
    if (volume.kind != VolumeKind::kFiles || !exists(path)) continue;
    const Result<> made = set_up_volume(path, volume, warnings);
    if (!made) outcome = fail(mount_fault(volume, made.error()));
  }
  return outcome;
}

Result<> PodVolumes::release() {
  const std::lock_guard lock(working_);
  return remove_tree(pod_.volumes());
}

}  // namespace picket::platform
