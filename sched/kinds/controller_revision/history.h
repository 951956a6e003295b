#pragma once

#include "sched/kinds/apps/app_pods.h"
#include "sched/kinds/controller_revision/controller_revision.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// The revisions of one app, during its sync.
class RevisionHistory {
 public:
  RevisionHistory(Cluster& cluster, Object& app, const AppPods& pods);

  // Makes the app's template the latest revision, and returns its name. Fails if the state has no room.
  Result<ObjectName> record_template();
  // Null if there is none. The pointer lasts until the history changes.
  [[nodiscard]] const ControllerRevision* find(const ObjectName& name) const;
  // Deletes the oldest revisions beyond `limit`, of those that no pod has and that are not among `kept`.
  void trim(std::int32_t limit, std::set<ObjectName> kept);

 private:
  Cluster& cluster_;
  Object& app_;
  const AppPods& pods_;
  std::vector<const ControllerRevision*> revisions_;  // The lowest first.
};

}  // namespace picket::sched
