#pragma once

#include <algorithm>

#include "sched/model/objects/app.h"

namespace picket::sched {

enum class AppCondition : std::uint8_t { kAvailable, kProgressing, kReplicaFailure };
constexpr auto names(AppCondition) { return spellings("Available", "Progressing", "ReplicaFailure"); }

// The reason for waiting of an app whose pod is ready, and not yet available.
inline constexpr const char* kMinReadyWait = "MinReadySeconds";

// Null if the app has no condition of that type.
inline const Condition* condition_of(const AppStatus& status, AppCondition type) {
  const auto found = std::ranges::find(status.conditions, name_of(type), &Condition::type);
  return found != status.conditions.end() ? &*found : nullptr;
}

// `holds` is True, False or Unknown. The condition keeps its time unless that changes.
inline void set_condition(AppStatus& status, AppCondition type, const char* holds, std::string reason,
                          std::string message, WallTime now) {
  const auto found = std::ranges::find(status.conditions, name_of(type), &Condition::type);
  Condition& condition = found != status.conditions.end() ? *found : status.conditions.emplace_back();
  condition.type = name_of(type);
  if (std::exchange(condition.status, holds) != holds) condition.since = now;
  condition.reason = std::move(reason);
  condition.message = std::move(message);
}

// An empty `why` says that the controller could create all that it tried to.
inline void set_replica_failure(AppStatus& status, std::string why, WallTime now) {
  constexpr AppCondition kType = AppCondition::kReplicaFailure;
  if (!why.empty()) return set_condition(status, kType, "True", "FailedCreate", std::move(why), now);
  std::erase_if(status.conditions, [](const Condition& each) { return each.type == name_of(kType); });
}

}  // namespace picket::sched
