#pragma once

#include "sched/model/objects/job_ports.h"
#include "sched/model/objects/node.h"
#include "sched/model/pod/pod.h"

// What a job's pods know of each other. The peer list grows with the job, so no pod carries it: a node gets
// it once for all of the job's pods there, and after that only what changes.
namespace picket::sched {

struct RoleOutline {
  RoleName name;
  std::int32_t replicas = 0;
  std::string hostname;  // Empty unless the role's template sets it.
  std::string subdomain;
  std::vector<HostAlias> host_aliases;
  Unread unread;

  bool operator==(const RoleOutline&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name);
    visit.internal(2, self.replicas);
    visit.internal(3, self.hostname);
    visit.internal(4, self.subdomain);
    visit.internal(5, self.host_aliases);
  }
};

struct JobOutline {
  Uid uid;
  NamespaceName name_space;
  ObjectName name;
  PluginFlags plugins;
  std::vector<RoleOutline> roles;
  std::vector<JobPort> ports;
  Unread unread;

  // Null if there is none.
  [[nodiscard]] const RoleOutline* role(const RoleName& wanted) const;
  [[nodiscard]] std::string hostname(const RoleOutline& of, std::int32_t index) const;
  // `<hostname>.<subdomain>`.
  [[nodiscard]] std::string address(const RoleOutline& of, std::int32_t index) const;

  bool operator==(const JobOutline&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.uid);
    visit.internal(2, self.name_space);
    visit.internal(3, self.name);
    visit.internal(4, self.plugins);
    visit.internal(5, self.roles);
    visit.internal(6, self.ports);
  }
};

struct ReplicaId {
  RoleName role;
  std::int32_t index = 0;

  auto operator<=>(const ReplicaId&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.role);
    visit.internal(2, self.index);
  }
};

struct MemberAddress {
  IpAddress address;  // Empty for a replica that has left its node.
  Port ssh_port;
  Unread unread;

  bool operator==(const MemberAddress&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.address);
    visit.internal(2, self.ssh_port);
  }
};

// In OpenSSH's formats.
struct SshKeyPair {
  std::string secret;
  std::string known;
  Unread unread;

  bool operator==(const SshKeyPair&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.secret);
    visit.internal(2, self.known);
  }
};

struct PeerList {
  Serial job;
  // Set in a full list. Unset in an update, which has only the changed `members`.
  std::optional<JobOutline> outline;
  std::map<ReplicaId, MemberAddress> members;
  SshKeyPair key;
  Unread unread;

  void take(const PeerList& news);

  bool operator==(const PeerList&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.job);
    visit.internal(2, self.outline);
    visit.internal(3, self.members);
    visit.internal(4, self.key);
  }
};

}  // namespace picket::sched
