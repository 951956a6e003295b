#pragma once

#include "sched/kinds/apps/app_pods.h"
#include "sched/kinds/deployment/deployment.h"
#include "sched/state/cluster.h"

namespace picket::sched {

// A copy of one of a Deployment's sets, with its pods as they are now: the set's status may lag within a
// step.
struct OwnedSet {
  ReplicaSet set;
  const AppPods* pods;

  [[nodiscard]] Serial serial() const { return set.metadata.created_in; }
  [[nodiscard]] std::int32_t size() const { return *set.spec.replicas; }
  void resize(std::int32_t replicas) { set.spec.replicas = replicas; }
  // Without the pods that the set is about to delete.
  [[nodiscard]] std::int32_t available() const { return std::min(pods->available, size()); }
};

// The ReplicaSets of one Deployment, while its sync edits them.
class OwnedSets {
 public:
  OwnedSets(const Cluster& cluster, const Deployment& deployment);

  std::vector<OwnedSet> old;       // The lowest revision first.
  std::optional<OwnedSet> newest;  // The one with the Deployment's template.

  // Creates `newest` with no replicas. Fails if the state or a quota has no room.
  Result<> create_newest(Cluster& cluster, Deployment& deployment);
  // Gives `newest` the highest revision, and the Deployment's annotations and minReadySeconds.
  void update_newest(Deployment& deployment);
  // Stores the sets, and deletes the old ones that are empty and beyond `history_limit`.
  void store(Cluster& cluster, std::int64_t history_limit) &&;

  [[nodiscard]] std::vector<OwnedSet*> all();  // The lowest revision first.
  [[nodiscard]] OwnedSet* find_old(Serial serial);
  [[nodiscard]] std::int32_t sum(const auto& count) {
    std::int32_t total = 0;
    for (const OwnedSet* each : all()) total += std::invoke(count, *each);
    return total;
  }
};

}  // namespace picket::sched
