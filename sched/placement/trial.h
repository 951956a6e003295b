#pragma once

#include <span>

#include "sched/placement/need.h"

namespace picket::sched {

std::optional<Misfit> misfit_of(const NodeName& name, const NodeAccount& node, const Demand& demand);
// The first that the node cannot run, or null.
const Image* missing_image(const NodeAccount& node, const Demand& demand);

// A thin overlay on the ledger, on which a gang is seated pod by pod. Giving up needs no undo.
class Trial {
 public:
  explicit Trial(const Ledger& ledger, std::span<const NodeName> avoided = {})
      : ledger_(&ledger), avoided_(avoided) {}

  // Lets a gang use the room that is promised to itself.
  void give_back(const Promise& promise);

  // Each seats up to `most` pods, and returns how many it did.
  std::int32_t seat_on(const NodeName& name, const Demand& demand, std::int32_t most, Horizon horizon,
                       Seats& seats);
  std::int32_t seat_anywhere(const Demand& demand, std::int32_t most, Horizon horizon, Seats& seats);

  // Seats the whole of a need, on idle room as far as that goes. Fails with the batch that did not fit.
  struct Unseated {
    std::size_t batch = 0;
    std::int32_t fitted = 0;
  };
  Result<Plan, Unseated> seat(const Need& need, Horizon horizon);

  [[nodiscard]] Amount free(const NodeName& name, Dimension dimension, Horizon horizon) const;

 private:
  struct Taken {
    Room now;
    Room soon;
  };

  static Amount free(const NodeAccount& node, const Taken& taken, Dimension dimension, Horizon horizon);
  [[nodiscard]] const Taken& taken_on(const NodeName& name) const;

  const Ledger* ledger_;
  std::span<const NodeName> avoided_;
  std::map<NodeName, Taken> taken_;
  std::set<NodeName> given_back_;  // These have more than the ledger's ranking knows.
};

}  // namespace picket::sched
