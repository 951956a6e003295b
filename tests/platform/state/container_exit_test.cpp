#include "platform/state/container_exit.h"

#include <gtest/gtest.h>

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

TEST(Backoff, DoublesToACapAndResetsAfterALongRun) {
  EXPECT_EQ(next_backoff(0s, 0s), 1s);
  EXPECT_EQ(next_backoff(4s, 1min), 8s);
  EXPECT_EQ(next_backoff(256s, 0s), 5min);
  EXPECT_EQ(next_backoff(5min, 10min), 1s);
}

}  // namespace
}  // namespace picket::platform
