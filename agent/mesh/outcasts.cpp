#include "agent/mesh/outcasts.h"

namespace picket::agent {
namespace {

constexpr Duration kCutAfter{1'000};

}  // namespace

Outcasts::Outcasts(World& world, Network& network, const Roster& roster)
    : world_(world),
      network_(network),
      removed_(roster.removed.begin(), roster.removed.end()),
      cut_(world.alarm([this] {
        for (const MemberId member : std::exchange(told_, {})) network_.cut(member);
      })) {}

void Outcasts::learn(const Roster& roster) {
  for (const MemberId member : roster.removed) {
    if (removed_.insert(member).second) turn_away(member);
  }
}

void Outcasts::turn_away(MemberId member) {
  if (told_.empty()) cut_->set(world_.now() + kCutAfter);
  if (told_.insert(member).second) network_.send(member, encode_frame(Dismissal{}));
}

}  // namespace picket::agent
