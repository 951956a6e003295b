#pragma once

#include <functional>

#include "sched/model/values/metadata.h"

namespace picket::sched {

using ZoneName = Name<struct ZoneNameTag>;
// How far a place's clocks are ahead of UTC at a given time.
using Zone = std::function<Seconds(WallTime)>;
// Finds a zone's rules, or gives an empty Zone.
using Zones = std::function<Zone(const ZoneName&)>;

// A clock that reads earlier than this has not been set: it counts from 1970, or from its firmware's date.
inline constexpr WallTime kClockSetFrom = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);

}  // namespace picket::sched
