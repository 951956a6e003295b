#pragma once

#include <algorithm>
#include <array>

#include "agent/protocol/member.h"
#include "sched/model/values/metadata.h"

// What one agent knows of itself, with or without a leader.
namespace picket::agent {

struct Histogram {
  static constexpr std::array kBounds = {
      Duration(2),   Duration(5),   Duration(10),    Duration(25),    Duration(50),     Duration(100),
      Duration(250), Duration(500), Duration(1'000), Duration(2'500), Duration(10'000), Duration(60'000)};

  // counts[i] is of the values above kBounds[i - 1], up to kBounds[i]. The last has no upper bound.
  std::array<std::int64_t, kBounds.size() + 1> counts{};
  Duration sum{0};

  void add(Duration taken) {
    ++counts.at(static_cast<std::size_t>(std::ranges::lower_bound(kBounds, taken) - kBounds.begin()));
    sum += taken;
  }
};

// Over every term that this agent has led since it started.
struct Latencies {
  Histogram commit;
  Histogram start;
};

struct Health {
  sched::NodeName node;
  bool has_leader = false;
  bool leads = false;
  Term term;  // Of the last leader that this agent followed.
  bool disk_full = false;
  std::int32_t stuck_pods = 0;  // On this node.
  Latencies latencies;
};

}  // namespace picket::agent
