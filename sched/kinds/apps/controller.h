#pragma once

#include "sched/kinds/apps/app_pods.h"
#include "sched/kinds/apps/work_queue.h"

namespace picket::sched {

// The controller of a kind of app that owns pods. It keeps each app's pods summed, says when a pod has become
// available, and deletes failed pods after a back-off. The kind decides which pods there should be.
class AppController : public Controller {
 public:
  void observe(Cluster& cluster, const Change& change) override;
  void reconcile(Cluster& cluster) override;
  void reconcile_after_scheduling(Cluster& cluster) override;

  [[nodiscard]] const AppPods& pods_of(Serial app) const { return pods_.at(app); }

 protected:
  explicit AppController(Kind kind) : kind_(kind) {}

  // Creates and deletes pods, and stores the app's status.
  virtual AppSyncOutcome sync(Cluster& cluster, Serial app) = 0;

  // Zero unless the object is a pod or a revision of an app of this kind. The app may be gone.
  [[nodiscard]] Serial app_of(const Object& object) const;
  void sync_later(Serial app);  // Does nothing if there is no such app.
  void sync_all_later();

 private:
  struct Losses {
    std::int32_t pods = 0;
    std::int32_t failed = 0;
    std::string latest_cause;
  };

  void observe_app(Cluster& cluster, const Change& change);
  void observe_app_pod(Cluster& cluster, Serial app, const Pod* before, const Pod* after);
  void on_timer(Cluster& cluster, Serial pod);

  Kind kind_;
  std::map<Serial, AppPods> pods_;
  AppWorkQueue queue_;
  std::map<Serial, Losses> losses_;  // Stored in the step that brings them, or a new leader would not know.
};

// The app must be of a kind that owns pods.
const AppPods& pods_of_app(const Cluster& cluster, Kind kind, Serial app);

}  // namespace picket::sched
