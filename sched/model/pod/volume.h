#pragma once

#include "sched/model/pod/file_volumes.h"
#include "sched/model/values/metadata.h"
#include "sched/model/values/quantity.h"

// What a pod sees in place of the node's own files.
namespace picket::sched {

using VolumeName = Name<struct VolumeNameTag>;

enum class Medium : std::uint8_t { kMemory };
constexpr auto names(Medium) { return spellings("Memory"); }

struct EmptyDir {
  std::optional<Medium> medium;
  std::optional<Quantity> size_limit;
  Unread unread;

  bool operator==(const EmptyDir&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "medium", self.medium);
    visit(2, "sizeLimit", self.size_limit);
  }
};

enum class HostPathType : std::uint8_t {
  kDirectoryOrCreate,
  kDirectory,
  kFileOrCreate,
  kFile,
  kSocket,
  kCharDevice,
  kBlockDevice
};
constexpr auto names(HostPathType) {
  return spellings("DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice",
                   "BlockDevice");
}

struct HostPath {
  std::string path;
  std::optional<HostPathType> type;
  Unread unread;

  bool operator==(const HostPath&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "path", self.path);
    visit(2, "type", self.type);
  }
};

struct ClaimSource {
  ObjectName name;
  std::optional<bool> read_only;
  Unread unread;

  bool operator==(const ClaimSource&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "claimName", self.name);
    visit(2, "readOnly", self.read_only);
  }
};

struct NfsExport {
  std::string server;
  std::string path;
  std::optional<bool> read_only;
  Unread unread;

  bool operator==(const NfsExport&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "server", self.server);
    visit(2, "path", self.path);
    visit(3, "readOnly", self.read_only);
  }
};

// What one of a pod's claims stood for when the pod was bound. The node needs no leader to mount it.
struct BoundVolume {
  ObjectName claim;
  ObjectName volume;
  std::optional<HostPath> host_path;  // Either this or `nfs` is set.
  std::optional<NfsExport> nfs;
  std::vector<std::string> mount_options;
  std::optional<Quantity> size;  // Set only for a directory that picket provisions, whose size is enforced.
  bool is_new = false;           // No pod has run with that directory, so the node may create it.
  bool read_only = false;
  bool takes_fs_group = false;  // The pod's fsGroup becomes the group of the volume's files.
  Unread unread;

  bool operator==(const BoundVolume&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.claim);
    visit.internal(2, self.volume);
    visit.internal(3, self.host_path);
    visit.internal(4, self.nfs);
    visit.internal(5, self.mount_options);
    visit.internal(6, self.size);
    visit.internal(7, self.is_new);
    visit.internal(8, self.read_only);
    visit.internal(9, self.takes_fs_group);
  }
};

// Once admitted, a volume has exactly one source.
struct Volume {
  VolumeName name;
  std::optional<EmptyDir> empty_dir;
  std::optional<HostPath> host_path;
  std::optional<ConfigVolume> config_map;
  std::optional<SecretVolume> secret;
  Boxed<ClaimSource> claim;
  Boxed<NfsExport> nfs;
  Boxed<DownwardVolume> downward;
  Boxed<ProjectedVolume> projected;
  Unread unread;

  // Whether picket writes the volume's files.
  [[nodiscard]] bool has_files() const { return config_map || secret || downward || projected; }

  bool operator==(const Volume&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "emptyDir", self.empty_dir);
    visit(3, "hostPath", self.host_path);
    visit(4, "configMap", self.config_map);
    visit(5, "secret", self.secret);
    visit(6, "persistentVolumeClaim", self.claim);
    visit(7, "nfs", self.nfs);
    visit(8, "downwardAPI", self.downward);
    visit(9, "projected", self.projected);
    visit.refused({"awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "csi", "ephemeral",
                   "fc", "flexVolume", "flocker", "gcePersistentDisk", "gitRepo", "glusterfs"});
    visit.refused({"image", "iscsi", "photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO",
                   "storageos", "vsphereVolume"});
  }
};

// With either value, what the node mounts later reaches the pod.
enum class Propagation : std::uint8_t { kNone, kHostToContainer };
constexpr auto names(Propagation) { return spellings("None", "HostToContainer"); }

struct VolumeMount {
  VolumeName name;
  std::string path;
  std::optional<bool> read_only;
  std::string sub_path;
  std::string sub_path_expression;
  std::optional<Propagation> propagation;
  Unread unread;

  bool operator==(const VolumeMount&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "mountPath", self.path);
    visit(3, "readOnly", self.read_only);
    visit(4, "subPath", self.sub_path);
    visit(5, "subPathExpr", self.sub_path_expression);
    visit(6, "mountPropagation", self.propagation);
    visit.refused({"recursiveReadOnly"});
  }
};

// A line of a pod's /etc/hosts.
struct HostAlias {
  std::string ip;
  std::vector<std::string> hostnames;
  Unread unread;

  bool operator==(const HostAlias&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "ip", self.ip);
    visit(2, "hostnames", self.hostnames);
  }
};

}  // namespace picket::sched
