#pragma once

#include <string>
#include <vector>

#include "sched/step.h"

namespace picket::sched {

// Trouble and its end are worth a write to disk. The routine is not: it is most of what happens.
enum class Gravity : std::uint8_t { kRoutine, kTrouble, kRelief };

// What a node saw is told before what was decided because of it.
enum class Origin : std::uint8_t { kLeader, kNode };

struct News {
  Gravity gravity;
  std::string reason;  // One of a fixed set.
  std::string message;
  Origin origin = Origin::kLeader;
};

// What one change of a record means to an operator, in the order in which it happened.
std::vector<News> news_in(const Change& change);

}  // namespace picket::sched
