#pragma once

#include <unordered_map>

#include "sched/placement/need.h"

namespace picket::sched {

// The gangs that wait for room or quota, grouped by shape. When the first of a shape does not fit, none of
// the others is tried, so a step costs by the number of shapes however many gangs there are.
class Line {
 public:
  // Moves a gang to the shape of its need, or out of the line if that is null.
  void set(Serial gang, const Need* need);
  // Calls up the shapes that these changes could help.
  void call_up(const Ledger& ledger, const Touched& touched);

  // The first gang of any shape that is called up: minimums before spare members, and then by age.
  [[nodiscard]] std::optional<Serial> next() const;
  // It did not fit, so its shape waits to be called up again.
  void dismiss(Serial gang);

 private:
  using Turn = std::pair<bool, Serial>;

  struct Shape {
    Need need;
    std::set<Serial> gangs;

    [[nodiscard]] Turn turn() const { return {need.spare, *gangs.begin()}; }
  };

  void remove(Serial gang);

  std::unordered_map<std::string, Shape> shapes_;
  std::unordered_map<Serial, std::string> shape_of_;
  std::set<Turn> called_;
};

// False only if these changes cannot have made room for any pod of the need.
bool could_help(const Ledger& ledger, const Touched& touched, const Need& need, Horizon horizon);

}  // namespace picket::sched
