#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

#include "base/time.h"
#include "sched/model/object.h"

// What goes into the scheduler beside objects and reports, and what comes out.
namespace picket::sched {

struct Now {
  Instant boot;
  WallTime wall;
};

// Whether a call has used up its time. The scheduler has no clock, so the caller supplies this. With none, a
// call does all of its work.
using TimeIsUp = std::function<bool()>;

enum class DryRun : bool { kNo, kYes };

// Fresh entropy for each scheduler, from which it derives UIDs and generated names.
using Seed = std::array<std::uint64_t, 2>;

struct DeleteOptions {
  std::optional<Seconds> grace;  // Zero forces the deletion.
  Uid only_if_uid;
  Revision only_if_revision;
  bool evict = false;   // Marks a pod as disrupted, so that its deletion costs its job no retry.
  bool orphan = false;  // What the object owns stays, with no owner.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.grace);
    visit.internal(2, self.only_if_uid);
    visit.internal(3, self.only_if_revision);
    visit.internal(20, self.evict);
    visit.internal(21, self.orphan);
  }
};

// One object, by UID, as it was at the last step and as it is now. Null where it does not exist.
struct Change {
  std::shared_ptr<const Object> before;
  std::shared_ptr<const Object> after;
  std::shared_ptr<const Object> last;  // An erased object's final state, which may be newer than `before`.
  bool pruned = false;                 // The job was erased because its namespace has too many finished jobs.

  [[nodiscard]] const Object& latest() const { return after ? *after : *before; }
};

}  // namespace picket::sched
