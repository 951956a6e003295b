#pragma once

#include <map>
#include <set>

#include "sched/model/pod/pod.h"
#include "sched/state/placement_rules.h"

namespace picket::sched {

// A pod meets this taint while its node is silent.
inline constexpr const char* kUnreachableTaint = "node.kubernetes.io/unreachable";
inline constexpr Seconds kDefaultUnreachableToleration{300};

// Whether the spec has a toleration of its own for that taint, with or without a time.
bool tolerates_unreachable(const PodSpec& spec);

// When each pod's patience with the NoExecute taints of its node runs out.
class TaintTimers {
 public:
  struct Due {
    Instant at;
    Serial pod;
    std::string taint;
    Instant since;  // When the pod met the taint.

    auto operator<=>(const Due&) const = default;
  };

  // Times the taints that are new to the pod, and forgets those that are no longer there.
  void follow(Serial pod, const PlacementRules& rules, const std::vector<Taint>& taints, Instant now);
  void follow_unreachable(const Pod& pod, std::vector<Taint> taints, Instant now);
  void postpone(const Due& due, Instant until);
  void forget(Serial pod);
  // Null if none runs.
  [[nodiscard]] const Due* first() const { return due_.empty() ? nullptr : &*due_.begin(); }

 private:
  std::map<Serial, std::vector<Due>> by_pod_;
  std::set<Due> due_;
};

}  // namespace picket::sched
