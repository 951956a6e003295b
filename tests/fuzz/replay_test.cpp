#include <gtest/gtest.h>

#include <filesystem>

#include "base/text.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

class Replay : public testing::TestWithParam<const Target*> {};

TEST_P(Replay, EverySeedIsTakenAndKeepsTheProperties) {
  const Inputs seeds = GetParam()->seeds();
  ASSERT_FALSE(seeds.empty());
  for (const std::string& seed : seeds) EXPECT_TRUE(GetParam()->run(seed)) << printable(seed);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Replay, testing::ValuesIn(kTargets),
                         [](const auto& each) { return std::string(each.param->name); });

// A target aborts where a property is broken. The count shows that no file is misnamed, and so passed over.
TEST(Fuzz, WhatOnceFailedStaysMended) {
  std::ptrdiff_t replayed = 0;
  for (const Target* target : kTargets) {
    for (const std::string& input : past_failures(*target)) {
      target->run(input);
      ++replayed;
    }
  }
  EXPECT_EQ(replayed, std::distance(std::filesystem::directory_iterator("tests/fuzz/failed"), {}));
}

}  // namespace
}  // namespace picket::fuzz
