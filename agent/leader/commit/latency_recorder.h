#pragma once

#include <unordered_map>

#include "agent/protocol/health.h"
#include "sched/model/step.h"

namespace picket::agent {

// Times commits and the starts of pods, on the leader's own clock. What an earlier leader placed is not
// timed.
class LatencyRecorder {
 public:
  explicit LatencyRecorder(Latencies& latencies) : latencies_(latencies) {}

  void proposed(const std::vector<sched::Change>& changes, Instant now);
  void committed(Instant now) { latencies_.commit.add(now - proposed_at_); }

 private:
  Latencies& latencies_;
  Instant proposed_at_;
  std::unordered_map<sched::Serial, Instant> placed_at_;
};

}  // namespace picket::agent
