#pragma once

#include "sched/kinds/apps/app_pods.h"
#include "sched/kinds/apps/work_queue.h"

namespace picket::sched {

// An app creates more pods as these are placed, so a wide app that waits takes little memory.
inline constexpr std::size_t kUnplacedAppPodsMax = 256;

// A delete by the pod's own controller.
void retire_app_pod(Cluster& cluster, Serial pod);

// One sync of an app that owns pods: makes its pods, and at the end stores the app.
class PodControl {
 public:
  PodControl(Cluster& cluster, Serial app, const AppPods& pods);

  // A copy, for the kind to fill in its status.
  [[nodiscard]] Object& app() { return app_; }

  // A pod of this template, with a generateName.
  [[nodiscard]] Pod make_pod(const PodTemplate& pod) const;
  // Admits and adds the pod. With `node`, the pod runs nowhere else. False if no more pods can be created for
  // now: the app is then synced again when they can.
  bool create(Pod pod, ManagedPod managed, const NodeName& node = {});
  // Says in the app's status that something could not be created.
  void note_failure(std::string why, AppSyncOutcome outcome);

  AppSyncOutcome finish();

 private:
  [[nodiscard]] std::vector<NodeName> nodes_with_stuck_pods() const;

  Cluster& cluster_;
  Object app_;
  AppStatus& status_;
  const AppPods& pods_;
  bool created_ = false;
  std::string failure_;
  AppSyncOutcome outcome_ = AppSyncOutcome::kDone;
};

}  // namespace picket::sched
