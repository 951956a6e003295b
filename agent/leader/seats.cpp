#include "agent/leader/seats.h"

#include <fmt/core.h>

#include <algorithm>

namespace picket::agent {
namespace {

using store::Role;
using store::Seat;

constexpr std::size_t kVoters = 3;
constexpr std::size_t kStandbys = 2;

bool must_go(const Muster& muster, MemberId member) {
  return muster.removed.contains(member) || muster.worker_only.contains(member);
}

bool is_sound(const Muster& muster, MemberId member) {
  return !must_go(muster, member) && !muster.lost.contains(member);
}

// The members, by what can be done with them.
struct Benches {
  std::vector<Seat> voters;
  std::size_t staying = 0;  // Of the voters. One that is merely lost stays until it is replaced.
  std::size_t sound = 0;
  bool any_fit_to_lead = false;
  std::size_t able_standbys = 0;
  std::vector<MemberId> level;  // Of those.
  std::vector<MemberId> lost_standbys;
  std::vector<MemberId> unwanted_standbys;
  std::set<MemberId> unseated;  // And fit to be seated.

  // Two voters fail twice as often as one.
  [[nodiscard]] std::size_t voters_wanted() const {
    return staying + able_standbys + unseated.size() >= kVoters ? kVoters : 1;
  }
};

Benches benches_of(const std::vector<Seat>& seats, const Muster& muster) {
  Benches benches{.unseated = muster.able};
  std::erase_if(benches.unseated, [&](MemberId member) { return must_go(muster, member); });
  for (const Seat& seat : seats) {
    benches.unseated.erase(seat.member);
    if (seat.role == Role::kVoter) {
      benches.voters.push_back(seat);
      if (!must_go(muster, seat.member)) ++benches.staying;
      if (is_sound(muster, seat.member)) ++benches.sound;
      benches.any_fit_to_lead |= is_sound(muster, seat.member) &&
                                 (seat.member == muster.leader || muster.able.contains(seat.member));
    } else if (must_go(muster, seat.member)) {
      benches.unwanted_standbys.push_back(seat.member);
    } else if (muster.lost.contains(seat.member)) {
      benches.lost_standbys.push_back(seat.member);
    } else if (muster.able.contains(seat.member)) {
      ++benches.able_standbys;
      if (seat.caught_up) benches.level.push_back(seat.member);
    }
  }
  return benches;
}

bool can_do_without(std::vector<Seat> voters, MemberId member, const Muster& muster) {
  std::erase_if(voters, [&](const Seat& seat) { return seat.member == member; });
  return 2 * std::ranges::count(voters, true, &Seat::caught_up) > std::ssize(voters) &&
         std::ranges::any_of(voters, [&](const Seat& seat) { return is_sound(muster, seat.member); });
}

// Even one that must go is made a standby first, so that it learns to call no more elections.
SeatPlan plan_demotion(std::vector<Seat> voters, const Muster& muster) {
  std::ranges::stable_sort(voters, {}, [&](const Seat& seat) {
    return std::tuple(!must_go(muster, seat.member), !muster.lost.contains(seat.member), seat.caught_up);
  });
  for (const Seat& seat : voters) {
    if (seat.member != muster.leader) {
      if (can_do_without(voters, seat.member, muster)) return {SeatChange{seat.member, Role::kStandby}};
    } else if (must_go(muster, seat.member)) {
      const MemberId successor = successor_in(voters, muster);
      if (successor && is_sound(muster, successor)) return {.successor = successor};
    }
  }
  return {};
}

}  // namespace

bool Muster::has_heir_to(const std::set<MemberId>& these) const {
  return std::ranges::any_of(able, [&](MemberId id) { return !these.contains(id) && !must_go(*this, id); });
}

SeatPlan plan_seats(const std::vector<Seat>& seats, Muster muster) {
  muster.lost.erase(muster.leader);
  // Somebody has to hold the state, whatever the labels say.
  if (!muster.has_heir_to({muster.leader})) muster.worker_only.erase(muster.leader);

  const Benches benches = benches_of(seats, muster);
  const std::size_t voters = benches.voters.size();
  const std::size_t wanted = benches.voters_wanted();
  const bool short_of_voters = benches.sound < wanted || !benches.any_fit_to_lead;
  // A second of three is made only when the third can follow at once.
  if (short_of_voters && !benches.level.empty() && voters + benches.level.size() >= wanted)
    return {SeatChange{benches.level.front(), Role::kVoter}};
  if (voters > wanted) {
    const SeatPlan plan = plan_demotion(benches.voters, muster);
    if (plan.next || plan.successor) return plan;
  }
  if (!benches.unwanted_standbys.empty()) return {SeatChange{benches.unwanted_standbys.front()}};
  if (!benches.unseated.empty()) {
    if (seats.size() < kVoters + kStandbys) return {SeatChange{*benches.unseated.begin(), Role::kStandby}};
    if (!benches.lost_standbys.empty()) return {SeatChange{benches.lost_standbys.front()}};
  }
  const bool promotion_due =
      short_of_voters && benches.able_standbys > 0 && voters + benches.able_standbys >= wanted;
  return {.settled = voters <= wanted && !promotion_due};
}

MemberId successor_in(const std::vector<Seat>& seats, const Muster& muster) {
  std::vector<Seat> others;
  std::ranges::copy_if(seats, std::back_inserter(others), [&](const Seat& seat) {
    return seat.role == Role::kVoter && seat.member != muster.leader && muster.able.contains(seat.member);
  });
  if (others.empty()) return {};
  const auto fitness = [&](const Seat& seat) {
    return std::pair(is_sound(muster, seat.member), seat.caught_up);
  };
  return std::ranges::max(others, {}, fitness).member;
}

std::string_view role_name(const std::vector<Seat>& seats, MemberId member) {
  const auto seat = std::ranges::find(seats, member, &Seat::member);
  if (seat == seats.end()) return "worker";
  return seat->role == Role::kVoter ? "voter" : "standby";
}

std::vector<std::string> seat_warnings(const std::vector<Seat>& seats,
                                       const std::map<MemberId, Member>& members) {
  if (members.size() < 2 || std::ranges::count(seats, Role::kVoter, &Seat::role) != 1) return {};
  const auto voter = members.find(std::ranges::find(seats, Role::kVoter, &Seat::role)->member);
  if (voter == members.end()) return {};
  return {
      fmt::format("{0} is the only voter, so nothing can be scheduled while {0} is down. It takes three "
                  "nodes with --listen to survive the loss of any one; the third can be a small witness, "
                  "with --capacity pods=0",
                  voter->second.name)};
}

}  // namespace picket::agent
