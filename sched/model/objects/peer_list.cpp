#include "sched/model/objects/peer_list.h"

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
