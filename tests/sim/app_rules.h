#pragma once

#include <map>
#include <set>

#include "platform/spec/pod.h"
#include "sched/model/object.h"
#include "tests/sim/scene.h"

namespace picket::sim {

// Apps run in this namespace. Their pods ask for no CPU, so that they keep no gang waiting for ever.
inline constexpr const char* kSite = "site";
inline constexpr std::int64_t kSitePods = 3;  // Its quota, of the pods of the Deployment `web`.

// The rules about apps, their volumes and CronJobs, as History follows the commits.
class AppRules {
 public:
  using Objects = std::map<sched::Uid, sched::Object>;
  using HasProcess = std::function<bool(const platform::PodId&)>;

  explicit AppRules(Scene& scene) : scene_(scene) {}

  void watch_node(const sched::NodeName& node, HasProcess has_process) {
    nodes_[node] = std::move(has_process);
  }
  // A node that was removed carries on until it hears of that.
  void excuse_node(const sched::NodeName& node) { nodes_.erase(node); }
  void follow(const sched::Object& object, const sched::Object* before);
  void end_commit(const Objects& objects);
  void on_started(const platform::PodId& id);

 private:
  // A StatefulSet's pod, or a pod with a ReadWriteOnce claim.
  struct SoleUser {
    std::string pod;
    sched::NodeName node;
    std::string of;
  };

  void follow_pod(const sched::Pod& pod, const sched::Pod* before);

  Scene& scene_;
  std::map<sched::NodeName, HasProcess> nodes_;
  std::map<platform::PodId, SoleUser> sole_users_;
  std::set<std::string> scheduled_jobs_;
  std::string stopped_by_rollout_;  // An available pod of `web`, in this commit.
  bool scaled_ = false;
};

}  // namespace picket::sim
