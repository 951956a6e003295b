#pragma once

#include "sched/state/cluster.h"

namespace picket::sched {

enum class AppSyncOutcome : std::uint8_t {
  kDone,
  kRefused,      // A change of the settings, such as a new PriorityClass, may end the refusal.
  kShortOfRoom,  // So may any deletion.
};

// The apps of one kind that need a sync, and those that wait to try again.
class AppWorkQueue {
 public:
  void add(Serial app) { dirty_.insert(app); }
  void forget(Serial app);
  void observe(const Change& change);
  // Syncs each app, for as long as the step's budget lasts.
  void drain(Cluster& cluster, const std::function<AppSyncOutcome(Serial)>& sync);

 private:
  std::set<Serial> dirty_;
  std::set<Serial> refused_;
  std::set<Serial> short_of_room_;
  std::uint64_t state_releases_ = 0;
};

// Empty if the mesh's state has room for an object that a controller makes for `app`. The text has no figure,
// which would change whenever it was stored.
std::string lack_of_state_room(const Cluster& cluster, const Object& app, StateSize::Bound bound);

}  // namespace picket::sched
