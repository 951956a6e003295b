#include "sched/plugins/peer_list.h"

#include <algorithm>

namespace picket::sched {

const RoleOutline* JobOutline::role(const RoleName& wanted) const {
  const auto found = std::ranges::find(roles, wanted, &RoleOutline::name);
  return found == roles.end() ? nullptr : &*found;
}

std::string JobOutline::hostname(const RoleOutline& of, std::int32_t index) const {
  return of.hostname.empty() ? fmt::format("{}-{}-{}", name, of.name, index) : of.hostname;
}

std::string JobOutline::address(const RoleOutline& of, std::int32_t index) const {
  return fmt::format("{}.{}", hostname(of, index), of.subdomain);
}

JobOutline outline_of(const VolcanoJob& job) {
  JobOutline outline{.uid = job.metadata.uid,
                     .name_space = job.metadata.name_space,
                     .name = job.metadata.name,
                     .plugins = job.spec.plugins,
                     .ports = job.status.ports};
  outline.roles.reserve(job.spec.roles.size());
  for (const Role& role : job.spec.roles) {
    const PodSpec& spec = role.pod.spec;
    outline.roles.push_back({role.name, role.replicas, spec.hostname,
                             spec.subdomain.empty() ? job.metadata.name.text : spec.subdomain,
                             spec.host_aliases});
  }
  return outline;
}

void PeerList::take(const PeerList& news) {
  if (news.outline) {
    *this = news;
    return;
  }
  for (const auto& [replica, where] : news.members) {
    if (where.address.empty()) {
      members.erase(replica);
    } else {
      members[replica] = where;
    }
  }
}

}  // namespace picket::sched
