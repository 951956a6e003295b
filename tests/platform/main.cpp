#include <gtest/gtest.h>

#include "platform/monitor/spawner.h"

int main(int argc, char** argv) {
  picket::platform::Spawner::serve_if_named(argv[0]);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
