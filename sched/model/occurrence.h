#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace picket::sched {

// Warnings and their ends are stored. Routine occurrences, which are most, stay in memory.
enum class Severity : std::uint8_t { kRoutine, kWarning, kResolved };

// What a node saw is reported before what the leader decided because of it.
enum class Origin : std::uint8_t { kLeader, kNode };

// Something that happened to an object, which becomes an Event.
struct Occurrence {
  Severity severity;
  std::string reason;  // One of a fixed set.
  std::string message;
  Origin origin = Origin::kLeader;
};

using Occurrences = std::vector<Occurrence>;

}  // namespace picket::sched
