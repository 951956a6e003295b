#pragma once

#include <vector>

#include "agent/protocol/watch.h"
#include "sched/model/step.h"

// Gives each of a step's changes to one kind a revision of its own, so that a watch can resume after any of
// them.
namespace picket::agent {

struct OrderedChange {
  WatchType type = WatchType::kModified;
  const sched::Object* object = nullptr;
  const sched::Object* before = nullptr;
  // None where the scheduler gave none: for a deletion, an Event or a derived field.
  sched::Revision revision;
};

// For a step that led from revision `from` to `to`. Changes without a revision get the unused ones, highest
// first, and share `to` if those run out. The changes end up in order of revision, with an object's deletion
// before the creation of another with its name.
void put_in_order(std::vector<OrderedChange>& changes, sched::Revision from, sched::Revision to);

}  // namespace picket::agent
