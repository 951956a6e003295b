#pragma once

#include <string>
#include <vector>

#include "sched/model/step.h"

namespace picket::sched {

// Trouble and its end are worth a write to disk. The routine is not: it is most of what happens.
enum class Severity : std::uint8_t { kRoutine, kWarning, kResolved };

// What a node saw is told before what was decided because of it.
enum class Origin : std::uint8_t { kLeader, kNode };

struct Occurrence {
  Severity severity;
  std::string reason;  // One of a fixed set.
  std::string message;
  Origin origin = Origin::kLeader;
};

// What one change of a record means to an operator, in the order in which it happened.
std::vector<Occurrence> occurrences_in(const Change& change);

}  // namespace picket::sched
