#pragma once

#include <functional>
#include <span>

#include "sched/place/filters.h"

namespace picket::sched {

// A thin overlay on the ledger, on which a gang is seated pod by pod. Giving up needs no undo.
// It must not outlast the demands that it has counted.
class Trial {
 public:
  explicit Trial(const ResourceAccounts& accounts, std::span<const NodeName> avoided = {})
      : accounts_(&accounts), avoided_(avoided) {}

  // Lets a gang use the room that is promised to itself.
  void give_back(const Promise& promise);
  // Lets it use the room of a pod that would be evicted.
  void vacate(const NodeName& name, const PodRequirements& requirements);
  // Counts pods onto a node whether they fit or not, or off it for a count below zero.
  void put(const NodeName& name, const PodRequirements& requirements, std::int32_t count, Horizon horizon);
  // Takes back part of what was put there for kSoon.
  void expect_back(const NodeName& name, const ResourceAmounts& room) { taken_[name].soon.add(room, -1); }

  // Each seats up to `most` pods, and returns how many it did. Only the second keeps to a maxSkew.
  std::int32_t place_on(const NodeName& name, const PodRequirements& requirements, std::int32_t most,
                        Horizon horizon, PodsPerNode& per_node);
  std::int32_t place_anywhere(const PodRequirements& requirements, std::int32_t most, Horizon horizon,
                              PodsPerNode& per_node, bool evenly = false);

  // PodsPerNode the whole of a need, on idle room as far as that goes. Fails with the batch that did not fit
  // when the hardest went first, and leaves seated what did.
  struct Failure {
    std::size_t pod_set = 0;
    std::int32_t fitted = 0;
  };
  Result<Plan, Failure> place(const GangRequest& request, Horizon horizon);

  [[nodiscard]] const ResourceAccounts& accounts() const { return *accounts_; }
  [[nodiscard]] Amount free(const NodeName& name, Dimension dimension, Horizon horizon) const;
  // How many place_on() would seat.
  [[nodiscard]] std::int32_t count_fitting(const NodeName& name, const PodRequirements& requirements,
                                           std::int32_t most, Horizon horizon) const;
  // Whether a pod there has one of its ports, or either is to be kept apart from the other.
  [[nodiscard]] bool conflicts_on(const NodeName& name, const PodRequirements& requirements,
                                  Horizon horizon) const;
  // Of the pods that are to stay there.
  [[nodiscard]] std::int64_t count_on(const NodeName& name, const PodMatcher& pods) const;
  // The demands that this trial has put there, in no order.
  void for_each_placed(const NodeName& name, const auto& visit) const {
    taken_on(name).node_pods.for_each(visit);
  }
  // Offers the nodes that may have room, in the order that the pod would fill them, while `visit` says to.
  // For kSoon it leaves out those that have no more soon than now.
  void visit_candidate_nodes(const PodRequirements& requirements, Horizon horizon,
                             const std::function<bool(const NodeName&)>& visit) const;

 private:
  struct Taken {
    ResourceVector now;
    ResourceVector soon;
    NodePods node_pods;
  };

  static Amount free(const NodeAccount& node, const Taken& taken, Dimension dimension, Horizon horizon);
  static PodCount sum(const NodeAccount& node, const Taken& taken, const auto& weigh);
  [[nodiscard]] const Taken& taken_on(const NodeName& name) const;
  [[nodiscard]] NodePenalty penalty(const NodeName& name, const PodRequirements& requirements) const;

  const ResourceAccounts* accounts_;
  std::span<const NodeName> avoided_;
  std::map<NodeName, Taken> taken_;
  std::set<NodeName> given_back_;  // These have more than the ledger's ranking knows.
};

}  // namespace picket::sched
