#include "sched/kinds/apps/work_queue.h"

#include "sched/model/descriptor.h"

namespace picket::sched {

void AppWorkQueue::forget(Serial app) {
  for (std::set<Serial>* apps : {&dirty_, &refused_, &short_of_room_}) apps->erase(app);
}

void AppWorkQueue::observe(const Change& change) {
  if (refused_.empty() && short_of_room_.empty()) return;
  const Kind kind = change.latest().kind();
  if (kind == Kind::kPod || kind == Kind::kNode || info(kind).owns != Kind::kNone) return;
  dirty_.merge(std::exchange(refused_, {}));
  dirty_.merge(std::exchange(short_of_room_, {}));
}

void AppWorkQueue::drain(Cluster& cluster, const std::function<AppSyncOutcome(Serial)>& sync) {
  if (std::exchange(state_releases_, cluster.state_size.releases()) != cluster.state_size.releases())
    dirty_.merge(std::exchange(short_of_room_, {}));
  while (!dirty_.empty() && !cluster.budget.is_spent()) {
    const Serial app = *dirty_.begin();
    forget(app);
    cluster.shrink_caches();
    const AppSyncOutcome outcome = sync(app);
    if (outcome == AppSyncOutcome::kRefused) refused_.insert(app);
    if (outcome == AppSyncOutcome::kShortOfRoom) short_of_room_.insert(app);
  }
}

std::string lack_of_state_room(const Cluster& cluster, const Object& app, StateSize::Bound bound) {
  const bool of_tenant = static_cast<bool>(read_app(app)->spec->pod.spec.tenant);
  if (cluster.records().size_of(app.metadata().created_in) <=
      cluster.state_size.room(bound, app.metadata().name_space, of_tenant))
    return {};
  return "the mesh's state is full: deleting objects makes room";
}

}  // namespace picket::sched
