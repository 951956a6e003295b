#include "agent/leader/nodes/pull_turns.h"

namespace picket::agent {

void PullTurns::note(MemberId member, SessionId session, const ImagePulls& pulls) {
  OfNode& node = nodes_[member];
  OfNode before = std::exchange(node, {session});
  for (const ImagePull& pull : pulls.pulls) {
    const Key key{pull.name, pull.architecture};
    Place place = before.session == session ? before.pulls[key] : Place();
    if (place.stage < platform::PullStage::kWaiting) place.waiting_since = last_place_ = last_place_.next();
    place.stage = pull.stage;
    node.pulls[key] = place;
  }
  if (node.pulls.empty()) nodes_.erase(member);
}

PullTurns::Turn PullTurns::turn(const FindImage& image, MemberId asker, const Sessions& sessions) const {
  Turn turn;
  const Place* first = nullptr;
  for (const auto& [member, node] : nodes_) {
    const auto found = node.pulls.find({image.name, image.architecture});
    if (found == node.pulls.end() || sessions.session_of(member) != node.session) continue;
    if (member != asker) turn.other_puller = member;
    const Place& place = found->second;
    if (place.stage < platform::PullStage::kWaiting) continue;
    if (first == nullptr || place.stage > first->stage ||
        (place.stage == first->stage && place.waiting_since < first->waiting_since)) {
      first = &place;
      turn.downloader = member;
    }
  }
  return turn;
}

}  // namespace picket::agent
