#include "agent/cluster/removed_members.h"

namespace picket::agent {
namespace {

constexpr Duration kCutAfter{1'000};

}  // namespace

RemovedMembers::RemovedMembers(EventLoop& loop, Network& network, const KnownPeers& known_peers)
    : loop_(loop),
      network_(network),
      removed_(known_peers.removed.begin(), known_peers.removed.end()),
      cut_(loop.timer([this] {
        for (const MemberId member : std::exchange(told_, {})) network_.cut(member);
      })) {}

void RemovedMembers::learn(const KnownPeers& known_peers) {
  for (const MemberId member : known_peers.removed) {
    if (removed_.insert(member).second) turn_away(member);
  }
}

void RemovedMembers::turn_away(MemberId member) {
  if (told_.empty()) cut_->set(loop_.now() + kCutAfter);
  if (told_.insert(member).second) network_.send(member, encode_frame(RemovalNotice{}));
}

}  // namespace picket::agent
