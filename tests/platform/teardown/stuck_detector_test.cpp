#include "platform/teardown/stuck_detector.h"

#include <gtest/gtest.h>

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

TEST(StuckDetector, AWaitForACpuIsNoStallUnlessItLastsTooLong) {
  const Instant killed(1h);
  const ProcessListing runnable{.tasks = 1, .waits_on_busy_node = true};
  StuckDetector detector;
  detector.note(runnable, killed, killed);
  detector.note(runnable, killed, killed + 29s);
  EXPECT_EQ(detector.stalled_for(killed + 29s), 0s);
  detector.note(runnable, killed, killed + 32s);
  EXPECT_EQ(detector.stalled_for(killed + 32s), 3s);
}

TEST(StuckDetector, FallingTasksOrMemoryRestartTheClockAndNoiseDoesNot) {
  const Instant killed(10s);
  StuckDetector detector;
  const auto stalled = [&](std::int64_t tasks, std::int64_t memory, Duration after) {
    detector.note({.tasks = tasks, .memory = Bytes(memory)}, killed, killed + after);
    return detector.stalled_for(killed + after);
  };
  EXPECT_EQ(stalled(3, 900 << 20, 1s), std::nullopt);
  EXPECT_EQ(stalled(3, 900 << 20, 2s), 2s);
  EXPECT_EQ(stalled(2, 900 << 20, 3s), 0s);
  EXPECT_EQ(stalled(2, 500 << 20, 4s), 0s);
  EXPECT_EQ(stalled(2, (500 << 20) - 4096, 5s), 1s);
}

}  // namespace
}  // namespace picket::platform
