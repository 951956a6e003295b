#include "agent/node/job_member_spec.h"

#include <algorithm>

#include "agent/node/devices.h"
#include "agent/node/image_specs.h"
#include "agent/node/pod_spec.h"
#include "agent/node/pod_volumes.h"
#include "base/text.h"
#include "sched/plugins/settings.h"
#include "sched/plugins/texts.h"

namespace picket::agent {
namespace {

// mpiexec may start before a worker's sshd listens, so ssh tries again, once a second.
constexpr const char* kSshConfig = R"(StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
ConnectionAttempts 60
IdentityFile /etc/ssh/id_job
)";
// For `ssh -F`, which skips /etc/ssh/ssh_config. Include came in OpenSSH 7.3.
constexpr const char* kSshIncludeMembers = R"(IgnoreUnknown Include
Include /etc/ssh/members/config
)";

// Without PAM sshd refuses an account that has no password, and with the node's own stack systemd would move
// each session out of the pod's cgroup.
constexpr const char* kSshdConfig = R"(HostKey /etc/ssh/ssh_host_key
AuthorizedKeysFile /etc/ssh/authorized_keys
AuthenticationMethods publickey
PermitRootLogin without-password
PermitUserEnvironment yes
StrictModes no
UsePAM yes
PidFile none
MaxStartups 1024
Subsystem sftp internal-sftp
)";
constexpr const char* kSshdPam = R"(auth required pam_deny.so
account required pam_permit.so
session required pam_permit.so
)";

std::string hosts_volume(const sched::RoleOutline* role) {
  return role == nullptr || role->host_aliases.empty() ? "hosts" : "hosts." + role->name.text;
}

// A session starts with an empty environment, and would otherwise see every device of the node.
// sshd has SetEnv only from OpenSSH 7.8, so the variables are options of the key.
std::string session_options(const sched::Assignment& assignment, const NodeContext& context) {
  const std::size_t first = assignment.spec.init_containers.size();
  const bool in_image = runs_in_image(assignment.spec.containers.at(0), context);
  Variables variables = device_variables(assignment, context, first, in_image);
  variables.insert({{"PICKET_NODE", assignment.node.text},
                    {"PICKET_POD", assignment.name.text},
                    {"PICKET_NAMESPACE", assignment.name_space.text}});
  std::vector<std::string> options;
  options.reserve(variables.size());
  for (const auto& [name, value] : variables)
    options.push_back(fmt::format(R"(environment="{}={}")", name, value));
  return join(options, ",");
}

// A line of the manifest's own keys may begin with options already.
std::string with_key_options(std::string_view keys, const std::string& options) {
  std::string text;
  for (std::string_view line : split(keys, '\n')) {
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const bool bare = line.starts_with("ssh-") || line.starts_with("ecdsa-") || line.starts_with("sk-");
    text += fmt::format("{}{}{}\n", options, bare ? ' ' : ',', line);
  }
  return text;
}

// The plugin's directory has Volcano's files. /etc/ssh makes them work for any user, whatever its home.
std::vector<sched::InjectedFile> ssh_files(const sched::Assignment& assignment, const sched::SshPlugin& ssh,
                                           const sched::SshKeyPair& derived, const NodeContext& context) {
  const auto as_lines = [](const std::string& text) { return text.ends_with('\n') ? text : text + '\n'; };
  const sched::SshKeyPair key = ssh.private_key.empty()
                                    ? derived
                                    : sched::SshKeyPair{as_lines(ssh.private_key), as_lines(ssh.public_key)};
  const std::string server = fmt::format("Port {}\n{}", assignment.member->ssh_port, kSshdConfig);
  const sched::FileMode own(0600);
  return {{ssh.directory + "/id_rsa", key.secret, own, true},
          {ssh.directory + "/id_rsa.pub", key.known, own},
          {ssh.directory + "/authorized_keys", key.known, own},
          {ssh.directory + "/config", std::string(kSshConfig) + kSshIncludeMembers, own},
          {"/etc/ssh/id_job", key.secret, own, true},
          {"/etc/ssh/ssh_host_key", derived.secret, own, true},
          {"/etc/ssh/authorized_keys", with_key_options(key.known, session_options(assignment, context))},
          {"/etc/ssh/sshd_config", server},
          {"/etc/ssh/sshd_pam", kSshdPam}};
}

}  // namespace

std::vector<platform::VolumeSpec> shared_volumes(const sched::PeerList& peer_list) {
  using platform::VolumeKind;
  const sched::JobOutline& job = *peer_list.outline;
  std::vector<platform::VolumeSpec> volumes{{.name = "volcano", .kind = VolumeKind::kFiles}};
  for (const auto& [name, text] : sched::host_files(job)) volumes.front().files.push_back({name, text});
  const std::string members = hosts_lines(sched::host_entries(peer_list));
  volumes.push_back({.name = hosts_volume(nullptr), .kind = VolumeKind::kHosts, .hosts = members});
  for (const sched::RoleOutline& role : job.roles) {
    if (role.host_aliases.empty()) continue;
    volumes.push_back({.name = hosts_volume(&role),
                       .kind = VolumeKind::kHosts,
                       .hosts = hosts_lines(role.host_aliases) + members});
  }
  if (sched::plugins_of(job.plugins).ssh) {
    volumes.push_back({.name = "ssh",
                       .kind = VolumeKind::kFiles,
                       .files = {{"config", kSshConfig + sched::ssh_hosts_text(peer_list)}}});
  }
  return volumes;
}

platform::PodSpec member_spec(sched::Assignment assignment, const sched::PeerList& peer_list,
                              const NodeContext& context, const platform::PodDirectory& shared) {
  const sched::JobOutline& job = *peer_list.outline;
  const sched::PeerListEntry& member = *assignment.member;
  const sched::ListVariables lists = sched::list_variables(job, {member.role, member.index});
  for (auto* containers : {&assignment.spec.init_containers, &assignment.spec.containers}) {
    for (sched::Container& container : *containers) {
      for (const auto& [name, value] : lists.given) container.env.push_back({name, value});
    }
  }
  const std::optional<sched::SshPlugin> ssh = sched::plugins_of(job.plugins).ssh;
  if (ssh)
    std::ranges::move(ssh_files(assignment, *ssh, peer_list.key, context),
                      std::back_inserter(assignment.files));

  platform::PodSpec spec = spec_of(assignment, context);
  for (const std::string& name : lists.too_long) {
    // No file stands in for TF_CONFIG, and without the variable each member would train alone.
    if (name == "TF_CONFIG") {
      spec.fault = "TF_CONFIG would pass 128 KiB, Linux's limit for one variable; use fewer replicas";
    } else {
      spec.warnings.push_back(
          fmt::format("{} is not set, since it would pass 128 KiB: read /etc/volcano", name));
    }
  }
  for (platform::VolumeSpec& volume : spec.volumes) {
    if (ssh && volume.name == given_volume("/etc/ssh"))
      volume.files.push_back({.path = "ssh_config", .content = "members/config", .is_link = true});
  }
  const auto from_shared = [&](const std::string& volume, const char* target) {
    return platform::Mount{volume, shared.volume(volume), {}, target, true};
  };
  // The pod's own hosts volume stays, unmounted: a pod is prepared for mounts only if it has a volume.
  for (platform::ContainerSpec& container : spec.containers) {
    std::erase_if(container.mounts, [](const platform::Mount& each) { return each.volume == kHostsVolume; });
    add_mount(container, from_shared(hosts_volume(job.role(member.role)), "/etc/hosts"));
    add_mount(container, from_shared("volcano", "/etc/volcano"));
    if (!ssh) continue;
    add_mount(container, from_shared("ssh", "/etc/ssh/members"));
    add_mount(container, {given_volume("/etc/ssh"), {}, "sshd_pam", "/etc/pam.d/sshd", true});
  }
  return spec;
}

}  // namespace picket::agent
