#include "agent/net/zones.h"

#include <gtest/gtest.h>

#include "agent/codec/json.h"

namespace picket::agent {
namespace {

TEST(Zones, ComeFromTzdataEvenPastItsLastListedChange) {
  const sched::Zone zone = installed_zone(sched::ZoneName("America/New_York"));
  ASSERT_TRUE(zone);
  EXPECT_EQ(zone(parse_time("2026-03-08T06:59:59Z").value()), std::chrono::hours(-5));
  EXPECT_EQ(zone(parse_time("2026-03-08T07:00:00Z").value()), std::chrono::hours(-4));
  EXPECT_EQ(zone(parse_time("2050-07-01T00:00:00Z").value()), std::chrono::hours(-4));
  EXPECT_FALSE(installed_zone(sched::ZoneName("America")));
  EXPECT_FALSE(installed_zone(sched::ZoneName("America/Gotham")));
}

}  // namespace
}  // namespace picket::agent
