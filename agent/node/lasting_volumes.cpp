#include "agent/node/lasting_volumes.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"

namespace picket::agent {
namespace {

platform::NfsSource nfs_source_of(const sched::NfsExport& nfs, std::vector<std::string> options) {
  if (nfs.read_only.value_or(false)) options.emplace_back("ro");
  const bool bare_ipv6 = nfs.server.find(':') != std::string::npos && !nfs.server.starts_with('[');
  return {fmt::format("{}:{}", bare_ipv6 ? "[" + nfs.server + "]" : nfs.server, nfs.path),
          join(options, ",")};
}

std::vector<platform::Mount*> mounts_named(platform::PodSpec& pod, const std::string& volume) {
  std::vector<platform::Mount*> mounts;
  for (platform::ContainerSpec& container : pod.containers) {
    for (platform::Mount& mount : container.mounts) {
      if (mount.volume == volume) mounts.push_back(&mount);
    }
  }
  return mounts;
}

}  // namespace

platform::HostPath host_path_of(const sched::HostPath& host) {
  using Type = sched::HostPathType;
  // With no type, container runtimes make the directory.
  if (!host.type) return {host.path, 0, true};
  const Type type = *host.type;
  mode_t kind = S_IFDIR;
  if (type == Type::kFile || type == Type::kFileOrCreate) kind = S_IFREG;
  if (type == Type::kSocket) kind = S_IFSOCK;
  if (type == Type::kCharDevice) kind = S_IFCHR;
  if (type == Type::kBlockDevice) kind = S_IFBLK;
  return {host.path, kind, type == Type::kDirectoryOrCreate || type == Type::kFileOrCreate};
}

platform::VolumeSpec lasting_volume_of(const sched::Assignment& assignment, const sched::Volume& volume,
                                       platform::PodSpec& pod) {
  platform::VolumeSpec spec{.name = volume.name.text, .kind = platform::VolumeKind::kNfs};
  sched::BoundVolume bound;
  if (volume.nfs) bound.nfs = *volume.nfs;
  if (volume.claim) {
    const auto found = std::ranges::find(assignment.volumes, volume.claim->name, &sched::BoundVolume::claim);
    if (found != assignment.volumes.end()) bound = *found;
    bound.read_only |= volume.claim->read_only.value_or(false);
  }
  if (!bound.nfs && !bound.host_path) {
    pod.fault = fmt::format("the leader did not say where volume {} is; upgrade it", volume.name);
    return spec;
  }
  const std::vector<platform::Mount*> mounts = mounts_named(pod, spec.name);
  // Root would follow a link that a tenant has left on the way to an admin's path.
  const bool as_user = assignment.spec.tenant && bound.host_path && !bound.size;
  for (platform::Mount* mount : mounts) {
    mount->read_only |= bound.read_only || (bound.nfs && bound.nfs->read_only.value_or(false));
    if (bound.nfs) mount->nfs = nfs_source_of(*bound.nfs, bound.mount_options);
    if (bound.host_path) mount->host_path = bound.host_path->path;
    mount->of_claim = true;
    mount->as_user = as_user;
  }
  if (bound.nfs) return spec;

  const bool writes = !std::ranges::all_of(mounts, &platform::Mount::read_only);
  spec.kind = platform::VolumeKind::kClaim;
  spec.host = host_path_of(*bound.host_path);
  if (bound.size) spec.host.create = bound.is_new;
  if (as_user) spec.host.create = false;
  spec.claim = {.name = bound.claim.text,
                .provisioned = bound.size.has_value(),
                .size = platform::Bytes(bound.size && writes ? bound.size->units() : 0),
                .takes_group = bound.takes_fs_group && writes && !as_user};
  if (spec.claim.size)
    pod.storage.volumes.push_back({spec.claim.name, spec.claim.size, false, spec.host.path});
  return spec;
}

}  // namespace picket::agent
