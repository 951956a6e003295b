#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "agent/mesh/member.h"

// Who holds a replica, and who votes.
namespace picket::agent {

struct SeatChange {
  MemberId member;
  store::Role role = store::Role::kStandby;

  bool operator==(const SeatChange&) const = default;
};

struct SeatPlan {
  std::optional<SeatChange> next;  // Raft takes one change at a time.
  bool settled = false;            // With no change and not settled, it waits for a standby to catch up.
};

// Aims for three voters and two standbys. `able` are the members that are attached and can be dialled.
SeatPlan plan_seats(const std::vector<store::Seat>& seats, const std::set<MemberId>& able);

std::string_view role_name(const std::vector<store::Seat>& seats, MemberId member);

}  // namespace picket::agent
