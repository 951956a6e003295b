#pragma once

#include <vector>

#include "agent/protocol/watch.h"
#include "sched/model/step.h"

// Gives each of a step's changes to one kind a revision of its own, so that a watch can resume after any.
namespace picket::agent {

struct OrderedChange {
  WatchType type = WatchType::kModified;
  const sched::Object* object = nullptr;
  const sched::Object* before = nullptr;
  sched::Revision
      revision;  // None where the scheduler gave none: to a deletion, an event or a derived field.
};

// For a step that led from revision `from` to `to`. The changes that have no revision get those that no other
// has, the highest first, and share `to` if these run out. They come back in order of revision, and an object
// goes before another takes its name.
void put_in_order(std::vector<OrderedChange>& changes, sched::Revision from, sched::Revision to);

}  // namespace picket::agent
