#pragma once

#include <functional>
#include <span>

#include "sched/place/filters.h"

namespace picket::sched {

// A tentative placement: a thin overlay on the accounts, so abandoning it needs no undo. A Trial must not
// outlive the PodRequirements that it has counted.
class Trial {
 public:
  explicit Trial(const ResourceAccounts& accounts, std::span<const NodeName> avoided = {})
      : accounts_(&accounts), avoided_(avoided) {}

  // Lets a gang use the resources that are promised to it.
  void give_back(const Promise& promise);
  // Frees the resources of a pod that would be evicted or would end.
  void vacate(const NodeName& name, const PodRequirements& requirements);
  // Adds pods to a node whether they fit or not. A negative count removes them.
  void put(const NodeName& name, const PodRequirements& requirements, std::int32_t count, Horizon horizon);
  // Adds or removes pods that are only promised or reserved, and so meet no other gang's affinity.
  void put_unbound(const NodeName& name, const PodRequirements& requirements, std::int32_t count);
  // Cancels part of what put() took at kSoon.
  void expect_back(const NodeName& name, const ResourceAmounts& room) { taken_[name].soon.add(room, -1); }

  // Each places up to `most` pods, and returns how many it placed. Only place_anywhere() honours maxSkew and
  // pod affinity.
  std::int32_t place_on(const NodeName& name, const PodRequirements& requirements, std::int32_t most,
                        Horizon horizon, PodsPerNode& per_node);
  std::int32_t place_anywhere(const PodRequirements& requirements, std::int32_t most, Horizon horizon,
                              PodsPerNode& per_node, bool evenly = false);

  // place() places a whole request, on idle resources where possible. On failure it names the pod set that
  // did not fit in hardest-first order, and the pods that did fit stay in the trial.
  struct Failure {
    std::size_t pod_set = 0;
    std::int32_t fitted = 0;
  };
  Result<Plan, Failure> place(const GangRequest& request, Horizon horizon);
  // Picks for each shared claim the node that fits most of its pods. place() begins with this.
  void choose_claim_nodes(const GangRequest& request, Horizon horizon);

  [[nodiscard]] const ResourceAccounts& accounts() const { return *accounts_; }
  [[nodiscard]] Amount free(const NodeName& name, Dimension dimension, Horizon horizon) const;
  // How many pods place_on() would place.
  [[nodiscard]] std::int32_t count_fitting(const NodeName& name, const PodRequirements& requirements,
                                           std::int32_t most, Horizon horizon) const;
  // Whether a pod on the node conflicts with this one, by a host port or required anti-affinity.
  [[nodiscard]] bool conflicts_on(const NodeName& name, const PodRequirements& requirements,
                                  Horizon horizon) const;
  // Whether this trial has chosen another node for a claim that the pod shares with others.
  [[nodiscard]] bool has_claim_elsewhere(const NodeName& name, const PodRequirements& requirements) const;
  // Counts the matching pods on the node, without those that are being released.
  [[nodiscard]] std::int64_t count_on(const NodeName& name, const PodMatcher& pods) const;
  // The same, of the pods that are bound there or that this trial has placed.
  [[nodiscard]] std::int64_t count_bound_on(const NodeName& name, const PodMatcher& pods) const;
  // Visits the requirements of the pods that this trial has put on the node, in no order.
  void for_each_placed(const NodeName& name, const auto& visit) const {
    taken_on(name).node_pods.for_each(visit);
  }
  // Visits the nodes that may fit the pod, in the order in which to fill them, until `visit` returns false.
  // For kSoon it skips the nodes that are releasing nothing.
  void visit_candidate_nodes(const PodRequirements& requirements, Horizon horizon,
                             const std::function<bool(const NodeName&)>& visit) const;

 private:
  struct Taken {
    ResourceVector now;
    ResourceVector soon;
    NodePods node_pods;
    NodePods unbound;  // The part of `node_pods` that came from put_unbound().
  };

  static Amount free(const NodeAccount& node, const Taken& taken, Dimension dimension, Horizon horizon);
  static PodCount sum(const NodeAccount& node, const Taken& taken, const PodSketch& sketch,
                      const auto& weigh);
  [[nodiscard]] const Taken& taken_on(const NodeName& name) const;
  [[nodiscard]] NodePenalty penalty(const NodeName& name, const PodRequirements& requirements) const;

  const ResourceAccounts* accounts_;
  std::span<const NodeName> avoided_;
  std::map<NodeName, Taken> taken_;
  std::set<NodeName> given_back_;               // Nodes with more free than the accounts' ranking shows.
  std::map<ObjectName, NodeName> claim_nodes_;  // By VolumeRules::shared.
};

}  // namespace picket::sched
