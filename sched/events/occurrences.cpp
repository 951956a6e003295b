#include "sched/events/occurrences.h"

#include "sched/model/descriptor.h"

namespace picket::sched {

Occurrences occurrences_in(const Change& change) {
  Occurrences found;
  const StartBackoff* old = change.before ? start_backoff_in(*change.before) : nullptr;
  const StartBackoff* backoff = change.after ? start_backoff_in(*change.after) : nullptr;
  if (backoff != nullptr && backoff->count > (old != nullptr ? old->count : 0))
    found.push_back(
        {Severity::kWarning, backoff->for_image ? "ErrImagePull" : "FailedStart", backoff->message});
  if (change.pruned) {
    found.push_back({Severity::kWarning, "FinishedJobDeleted",
                     "deleted with its logs, as the earliest to finish beyond --keep-finished-jobs in its "
                     "namespace; ttlSecondsAfterFinished keeps a job for a stated time"});
  }

  // A job that is not to be kept fails and goes in one step.
  if (const Object* after = change.after ? change.after.get() : change.last.get()) {
    const Descriptor& kind = descriptor_of(*after);
    change.before ? kind.report(*change.before, *after, found)
                  : kind.report(blank(after->kind()), *after, found);
  }

  if (!change.after && holds<Node>(*change.before))
    found.push_back({Severity::kRoutine, "RemovingNode", "removed from the mesh"});
  const Pod* before = object_cast<Pod>(change.before.get());
  const Pod* after = object_cast<Pod>(change.after.get());
  if (before != nullptr && before->status.teardown && (after == nullptr || !after->status.teardown))
    found.push_back({Severity::kResolved, "Released", "no longer holds room on " + before->spec.node.text});
  return found;
}

}  // namespace picket::sched
