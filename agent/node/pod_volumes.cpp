#include "agent/node/pod_volumes.h"

#include <sys/stat.h>

#include <algorithm>
#include <span>

#include "agent/node/lasting_volumes.h"
#include "agent/node/volume_files.h"
#include "base/ip.h"
#include "base/text.h"
#include "sched/model/pod/network.h"
#include "sched/model/pod/pod_sources.h"

namespace picket::agent {
namespace {

using platform::VolumeKind;
using platform::VolumeSpec;

constexpr const char* kShmVolume = ".shm";
constexpr const char* kResolverVolume = ".resolv.conf";
constexpr platform::Bytes kShmSize{64 << 20};

bool has_image(const platform::ContainerSpec& container) { return container.image.has_value(); }

// Kubernetes gives the files to root, and programs such as ssh and PostgreSQL check that. They go to the
// pod's user only where that user could not read them otherwise.
void lay_out_as_kubernetes(VolumeSpec& volume) {
  volume.linked = true;
  const auto is_open = [](const platform::VolumeFile& file) { return (file.mode & S_IROTH) != 0; };
  if (volume.group || std::ranges::all_of(volume.files, is_open)) volume.owner.reset();
}

VolumeSpec volume_of(const sched::Assignment& assignment, const sched::Volume& volume,
                     const NodeContext& context, platform::PodSpec& pod) {
  if (volume.claim || volume.nfs) return lasting_volume_of(assignment, volume, pod);
  VolumeSpec spec{.name = volume.name.text};
  if (volume.host_path) {
    spec.kind = VolumeKind::kHostPath;
    spec.host = host_path_of(*volume.host_path);
    // Root would follow the tenant's links.
    if (assignment.spec.tenant) spec.host = {volume.host_path->path};
  } else if (volume.has_files()) {
    const sched::ProjectedVolume projected = sched::as_projected(volume);
    spec.kind = VolumeKind::kFiles;
    spec.in_memory =
        std::ranges::any_of(projected.sources, [](const auto& each) { return each.secret.has_value(); });
    spec.files = files_of(projected, assignment, context);
  } else if (volume.empty_dir) {
    spec.in_memory = volume.empty_dir->medium == sched::Medium::kMemory;
    spec.size = platform::Bytes(volume.empty_dir->size_limit.value_or(sched::Quantity()).units());
    if (spec.in_memory && pod.limits.memory && (!spec.size || spec.size > pod.limits.memory))
      spec.size = pod.limits.memory;
    pod.storage.volumes.push_back({spec.name, spec.size, spec.in_memory});
  }
  return spec;
}

void mount_in_all(platform::PodSpec& pod, const platform::Mount& mount) {
  for (platform::ContainerSpec& container : pod.containers) add_mount(container, mount);
}

void add_given_files(platform::PodSpec& pod, const std::vector<sched::InjectedFile>& files) {
  std::map<std::string, VolumeSpec> directories;
  for (const sched::InjectedFile& file : files) {
    const std::size_t slash = file.path.rfind('/');
    VolumeSpec& volume = directories[file.path.substr(0, slash)];
    volume.in_memory |= file.secret;
    volume.files.push_back({file.path.substr(slash + 1), file.content, file.mode.value});
  }
  for (auto& [directory, volume] : directories) {
    volume.kind = VolumeKind::kFiles;
    volume.name = given_volume(directory);
    mount_in_all(pod, {.volume = volume.name, .target = directory, .read_only = true});
    pod.volumes.push_back(std::move(volume));
  }
}

std::string hosts_of(const sched::Assignment& assignment, const NodeContext& context, bool in_image) {
  const sched::PodSpec& pod = assignment.spec;
  std::string lines = hosts_lines(pod.host_aliases);
  std::string name = hostname_of(assignment, in_image);
  if (!pod.subdomain.empty()) name.resize(std::min(name.size(), name.find('.' + pod.subdomain + '.')));
  const bool names_itself = name.empty() || std::ranges::any_of(pod.host_aliases, [&](const auto& alias) {
                              return std::ranges::count(alias.hostnames, name) > 0;
                            });
  if (names_itself) return lines;
  const std::string longer = pod.subdomain.empty() ? ""
                                                   : fmt::format("{0}.{1}.{2}.svc.cluster.local {0}.{1} ",
                                                                 name, pod.subdomain, assignment.name_space);
  const std::string address = pod_address(assignment, context);
  return lines + fmt::format("{}\t{}{}\n", is_ip_address(address) ? address : "127.0.0.1", longer, name);
}

platform::Mount own_etc_file(const platform::ContainerSpec& container, const char* volume,
                             const char* target) {
  return {.volume = volume,
          .target = target,
          .read_only = !container.image || container.privileges.read_only_root};
}

void add_hosts(platform::PodSpec& spec, const sched::Assignment& assignment, const NodeContext& context) {
  std::string hosts = hosts_of(assignment, context, std::ranges::any_of(spec.containers, has_image));
  if (hosts.empty()) return;
  spec.volumes.push_back({.name = kHostsVolume, .kind = VolumeKind::kHosts, .hosts = std::move(hosts)});
  const bool asked_for = !assignment.spec.hostname.empty() || !assignment.spec.host_aliases.empty();
  for (platform::ContainerSpec& container : spec.containers) {
    if (!container.image && !asked_for) continue;
    add_mount(container, own_etc_file(container, kHostsVolume, "/etc/hosts"));
  }
}

// A pod with a network of its own always asks picket's name server, since the node's may be on its loopback.
void add_resolver(platform::PodSpec& spec, const sched::Assignment& assignment) {
  using enum sched::DnsPolicy;
  const sched::PodSpec& pod = assignment.spec;
  const sched::DnsPolicy policy = pod.dns_policy.value_or(kClusterFirst);
  const bool cluster_first =
      assignment.address ? policy == kClusterFirst || policy == kClusterFirstWithHostNet
                         : policy == kClusterFirstWithHostNet && pod.network != sched::NetworkMode::kNodes;
  const sched::DnsConfig own = pod.dns ? *pod.dns : sched::DnsConfig();
  if (!assignment.address && !cluster_first && own == sched::DnsConfig()) return;
  platform::Resolver resolver{policy != kNone, own.nameservers, own.searches};
  if (policy != kNone && (assignment.address || cluster_first))
    resolver.name_server = platform::kNameServer.text();
  if (cluster_first) {
    const std::string services = fmt::format("svc.{}", platform::kClusterDomain);
    resolver.first_searches = {fmt::format("{}.{}", assignment.name_space, services), services,
                               std::string(platform::kClusterDomain)};
    resolver.options.emplace_back("ndots:5");
  }
  for (const sched::DnsOption& option : own.options)
    resolver.options.push_back(option.value.empty() ? option.name : option.name + ':' + option.value);
  spec.volumes.push_back(
      {.name = kResolverVolume, .kind = VolumeKind::kResolver, .resolver = std::move(resolver)});
  for (platform::ContainerSpec& container : spec.containers)
    add_mount(container, own_etc_file(container, kResolverVolume, "/etc/resolv.conf"));
}

// Containers in images share /dev/shm and System V IPC, which outlast their restarts. One that runs alone and
// once could not tell its own from the pod's, and is spared two mounts.
void add_ipc(platform::PodSpec& spec, const sched::PodSpec& pod) {
  const bool of_node = pod.host_ipc.value_or(false);
  platform::Sysctls sysctls;
  for (const sched::Sysctl& sysctl : pod.security.sysctls) {
    if (!sched::is_network_sysctl(sysctl)) sysctls[sysctl.name] = sysctl.value;
  }
  const bool runs_once =
      spec.containers.size() == 1 && spec.restart == platform::Restart::kNever && sysctls.empty();
  if (std::ranges::none_of(spec.containers, has_image) || (runs_once && !of_node)) return;
  if (!of_node) {
    spec.volumes.push_back({.name = kShmVolume, .in_memory = true, .size = kShmSize});
    spec.volumes.push_back(
        {.name = platform::kIpcVolume, .kind = VolumeKind::kIpcNamespace, .sysctls = sysctls});
  }
  for (platform::ContainerSpec& container : spec.containers) {
    if (!container.image) continue;
    container.ipc = of_node ? platform::Sharing::kNode : platform::Sharing::kPod;
    add_mount(container,
              {.volume = kShmVolume, .host_path = of_node ? "/dev/shm" : "", .target = "/dev/shm"});
  }
}

}  // namespace

std::string hosts_lines(const std::vector<sched::HostAlias>& aliases) {
  std::string lines;
  for (const sched::HostAlias& alias : aliases)
    lines += fmt::format("{}\t{}\n", alias.ip, join(alias.hostnames, " "));
  return lines;
}

std::string given_volume(std::string directory) {
  std::ranges::replace(directory, '/', '_');  // Which no manifest's volume has in its name.
  return directory;
}

Result<std::vector<platform::Mount>> mounts_of(const sched::PodSpec& pod, const sched::Container& container,
                                               Environment& environment) {
  std::vector<platform::Mount> mounts;
  for (const sched::VolumeMount& mount : container.mounts) {
    const auto volume = std::ranges::find(pod.volumes, mount.name, &sched::Volume::name);
    if (volume == pod.volumes.end()) return fail(fmt::format("there is no volume {}", mount.name));
    std::string sub_path = mount.sub_path + environment.expand(mount.sub_path_expression);
    if (sub_path.starts_with('/') || std::ranges::count(split(sub_path, '/'), "..") > 0)
      return fail(fmt::format("the subPathExpr of volume {} must be relative, with no '..'", mount.name));
    mounts.push_back({mount.name.text, volume->host_path ? volume->host_path->path : "", std::move(sub_path),
                      mount.path, mount.read_only.value_or(false) || volume->has_files(),
                      pod.tenant && volume->host_path, volume->has_files()});
  }
  return mounts;
}

void add_volumes(platform::PodSpec& spec, const sched::Assignment& assignment, const NodeContext& context) {
  const sched::PodSpec& pod = assignment.spec;
  for (const sched::Volume& volume : pod.volumes) {
    if (sched::is_mounted(pod, volume.name))
      spec.volumes.push_back(volume_of(assignment, volume, context, spec));
  }
  if (pod.security.volume_group) {
    for (VolumeSpec& volume : spec.volumes)
      volume.group = platform::GroupId(pod.security.volume_group->value);
  }
  const std::size_t of_manifest = spec.volumes.size();
  add_given_files(spec, assignment.files);
  add_hosts(spec, assignment, context);
  add_resolver(spec, assignment);
  add_ipc(spec, pod);
  for (VolumeSpec& volume : spec.volumes) volume.owner = spec.containers.at(pod.init_containers.size()).user;
  if (std::ranges::all_of(spec.containers, has_image))
    std::ranges::for_each(std::span(spec.volumes).first(of_manifest), lay_out_as_kubernetes);
}

void add_mount(platform::ContainerSpec& container, const platform::Mount& mount) {
  if (std::ranges::count(container.mounts, mount.target, &platform::Mount::target) == 0)
    container.mounts.push_back(mount);
}

}  // namespace picket::agent
