#pragma once

#include "sched/model/values/metadata.h"

namespace picket::sched {

using Priority = Number<struct PriorityTag, std::int32_t>;
using PriorityClassName = Name<struct PriorityClassNameTag>;

enum class PreemptionPolicy : std::uint8_t { kPreemptLowerPriority, kNever };
constexpr auto names(PreemptionPolicy) { return spellings("PreemptLowerPriority", "Never"); }

// A PriorityClass's values, copied when a job or a PodGroup is admitted. Later changes to the class have no
// effect on the copy.
struct Rank {
  Priority priority;
  PreemptionPolicy preemption = PreemptionPolicy::kPreemptLowerPriority;
  Unread unread;

  bool operator==(const Rank&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.priority);
    visit.internal(2, self.preemption);
  }
};

struct PriorityClass {
  Metadata metadata;
  Priority value;
  std::optional<bool> global_default;
  PreemptionPolicy preemption = PreemptionPolicy::kPreemptLowerPriority;
  std::string description;
  Unread unread;

  bool operator==(const PriorityClass&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "value", self.value);
    visit(3, "globalDefault", self.global_default);
    visit(4, "preemptionPolicy", self.preemption);
    visit(5, "description", self.description);
  }
};

}  // namespace picket::sched
