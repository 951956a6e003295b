#pragma once

#include <functional>
#include <span>

#include "sched/placement/fit.h"

namespace picket::sched {

// A thin overlay on the ledger, on which a gang is seated pod by pod. Giving up needs no undo.
// It must not outlast the demands that it has counted.
class Trial {
 public:
  explicit Trial(const Ledger& ledger, std::span<const NodeName> avoided = {})
      : ledger_(&ledger), avoided_(avoided) {}

  // Lets a gang use the room that is promised to itself.
  void give_back(const Promise& promise);
  // Lets it use the room of a pod that would be evicted.
  void vacate(const NodeName& name, const Demand& demand);
  // Counts pods onto a node whether they fit or not, or off it for a count below zero.
  void put(const NodeName& name, const Demand& demand, std::int32_t count, Horizon horizon);
  // Takes back part of what was put there for kSoon.
  void expect_back(const NodeName& name, const Shares& room) { taken_[name].soon.add(room, -1); }

  // Each seats up to `most` pods, and returns how many it did. Only the second keeps to a maxSkew.
  std::int32_t seat_on(const NodeName& name, const Demand& demand, std::int32_t most, Horizon horizon,
                       Seats& seats);
  std::int32_t seat_anywhere(const Demand& demand, std::int32_t most, Horizon horizon, Seats& seats,
                             bool evenly = false);

  // Seats the whole of a need, on idle room as far as that goes. Fails with the batch that did not fit when
  // the hardest went first, and leaves seated what did.
  struct Unseated {
    std::size_t batch = 0;
    std::int32_t fitted = 0;
  };
  Result<Plan, Unseated> seat(const Need& need, Horizon horizon);

  [[nodiscard]] const Ledger& ledger() const { return *ledger_; }
  [[nodiscard]] Amount free(const NodeName& name, Dimension dimension, Horizon horizon) const;
  // How many seat_on() would seat.
  [[nodiscard]] std::int32_t room_on(const NodeName& name, const Demand& demand, std::int32_t most,
                                     Horizon horizon) const;
  // Whether a pod there has one of its ports, or either is to be kept apart from the other.
  [[nodiscard]] bool clashes_on(const NodeName& name, const Demand& demand, Horizon horizon) const;
  // Of the pods that are to stay there.
  [[nodiscard]] std::int64_t count_on(const NodeName& name, const PodMatcher& pods) const;
  // The demands that this trial has put there, in no order.
  void for_each_seated(const NodeName& name, const auto& visit) const {
    taken_on(name).neighbours.for_each(visit);
  }
  // Offers the nodes that may have room, in the order that the pod would fill them, while `visit` says to.
  // For kSoon it leaves out those that have no more soon than now.
  void offer_nodes(const Demand& demand, Horizon horizon,
                   const std::function<bool(const NodeName&)>& visit) const;

 private:
  struct Taken {
    Room now;
    Room soon;
    Neighbours neighbours;
  };

  static Amount free(const NodeAccount& node, const Taken& taken, Dimension dimension, Horizon horizon);
  static Presence sum(const NodeAccount& node, const Taken& taken, const auto& weigh);
  [[nodiscard]] const Taken& taken_on(const NodeName& name) const;
  [[nodiscard]] Dislike dislike(const NodeName& name, const Demand& demand) const;

  const Ledger* ledger_;
  std::span<const NodeName> avoided_;
  std::map<NodeName, Taken> taken_;
  std::set<NodeName> given_back_;  // These have more than the ledger's ranking knows.
};

}  // namespace picket::sched
