#include "agent/net/zones.h"

#include <absl/time/time.h>

#include "platform/linux/file.h"

namespace picket::agent {

sched::Zone installed_zone(const sched::ZoneName& name) {
  const std::string path = "/usr/share/zoneinfo/" + name.text;
  absl::TimeZone zone;
  // The library remembers a failure for ever, and would miss a tzdata that is installed later.
  if (!platform::exists(path) || !absl::LoadTimeZone(path, &zone)) return {};
  return [zone](WallTime time) {
    return sched::Seconds(zone.At(absl::FromUnixMillis(time.time_since_epoch().count())).offset);
  };
}

}  // namespace picket::agent
