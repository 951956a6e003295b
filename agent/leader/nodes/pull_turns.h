#pragma once

#include <map>

#include "agent/leader/nodes/sessions.h"

namespace picket::agent {

// Decides which node downloads an image that several want at once. Nothing is stored: a node's pulls count
// for as long as its session, so a node that dies loses its turn, and a new leader is told them again.
class PullTurns {
 public:
  void note(MemberId member, SessionId session, const ImagePulls& pulls);

  struct Turn {
    MemberId downloader;    // Who has begun, or else has waited longest.
    MemberId other_puller;  // Anyone at any stage, but the asker.
  };
  [[nodiscard]] Turn turn(const FindImage& image, MemberId asker, const Sessions& sessions) const;

 private:
  using Key = std::pair<sched::ImageName, platform::Architecture>;
  struct Place {
    platform::PullStage stage = platform::PullStage::kNone;
    Sequence waiting_since;
  };
  struct OfNode {
    SessionId session;
    std::map<Key, Place> pulls;
  };

  std::map<MemberId, OfNode> nodes_;
  Sequence last_place_;
};

}  // namespace picket::agent
