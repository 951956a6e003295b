#pragma once

#include <map>
#include <set>

#include "sched/state/rules.h"

namespace picket::sched {

// When each pod's patience with the NoExecute taints of its node runs out.
class TaintTimers {
 public:
  struct Due {
    Instant at;
    Serial pod;
    std::string taint;

    auto operator<=>(const Due&) const = default;
  };

  // Times the taints that are new to the pod, and forgets those that are no longer there.
  void follow(Serial pod, const Rules& rules, const std::vector<Taint>& taints, Instant now);
  void forget(Serial pod);
  // Null if none runs.
  [[nodiscard]] const Due* first() const { return due_.empty() ? nullptr : &*due_.begin(); }

 private:
  std::map<Serial, std::vector<Due>> by_pod_;
  std::set<Due> due_;
};

}  // namespace picket::sched
