#include "agent/leader/seats.h"

#include <algorithm>

namespace picket::agent {
namespace {

using store::Role;
using store::Seat;

constexpr std::size_t kVoters = 3;
constexpr std::size_t kStandbys = 2;

}  // namespace

SeatPlan plan_seats(const std::vector<Seat>& seats, const std::set<MemberId>& able) {
  std::size_t voters = 0;
  std::size_t standbys = 0;
  std::vector<MemberId> level;
  std::set<MemberId> unseated = able;
  for (const Seat& seat : seats) {
    unseated.erase(seat.member);
    if (seat.role == Role::kVoter) {
      ++voters;
    } else if (able.contains(seat.member)) {
      ++standbys;
      if (seat.caught_up) level.push_back(seat.member);
    }
  }
  // Two voters fail twice as often as one, so the second is made only when the third can follow at once.
  if (voters < kVoters && voters + level.size() >= kVoters) return {SeatChange{level.front(), Role::kVoter}};
  if (seats.size() < kVoters + kStandbys && !unseated.empty()) {
    return {SeatChange{*unseated.begin(), Role::kStandby}};
  }
  return {.settled = voters >= kVoters || voters + standbys < kVoters};
}

std::string_view role_name(const std::vector<Seat>& seats, MemberId member) {
  const auto seat = std::ranges::find(seats, member, &Seat::member);
  if (seat == seats.end()) return "worker";
  return seat->role == Role::kVoter ? "voter" : "standby";
}

}  // namespace picket::agent
