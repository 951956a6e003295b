#include <gtest/gtest.h>

#include "tests/sim/simulation.h"

namespace picket::sim {
namespace {

constexpr bool kFast = PICKET_FAST != 0;  // Optimised, and not emulated.

TEST(Simulation, EverySeedKeepsEveryRuleAndTogetherTheyReachEveryState) {
  const Seed last(kFast ? 200 : 6);
  Sights runs_that_saw{};
  for (Seed seed(1); seed <= last; seed = seed.next()) {
    const Verdict verdict = simulate(seed);
    ASSERT_FALSE(verdict.breach) << describe_failure(seed, verdict);
    for (std::size_t i = 0; i < runs_that_saw.size(); ++i) runs_that_saw[i] += verdict.sights[i] > 0 ? 1 : 0;
  }
  if (!kFast) return;
  for (std::size_t i = 0; i < runs_that_saw.size(); ++i) EXPECT_GE(runs_that_saw[i], 3U) << names(Sight{})[i];
}

TEST(Simulation, ASeedReplaysExactlyWhateverRanBeforeIt) {
  const Verdict first = simulate(Seed(1));
  const Verdict other = simulate(Seed(2));
  EXPECT_GT(first.trace.size(), 50U);
  EXPECT_NE(other.trace, first.trace);
  EXPECT_EQ(simulate(Seed(2)).trace, other.trace);
  EXPECT_EQ(simulate(Seed(1)).trace, first.trace);
}

struct Trap {
  const char* name;
  Sabotage sabotage;
  Rule breaks;
};

class Sabotaged : public testing::TestWithParam<Trap> {};

TEST_P(Sabotaged, IsCaught) {
  if (!kFast) GTEST_SKIP() << "the search for a seed is left to the optimised, native build";
  for (Seed seed(1); seed.value <= 500; seed = seed.next()) {
    const Verdict verdict = simulate(seed, GetParam().sabotage);
    if (!verdict.breach || verdict.breach->rule != GetParam().breaks) continue;
    const std::string report = describe_failure(seed, verdict);
    EXPECT_NE(report.find(verdict.breach->what), std::string::npos);
    EXPECT_NE(report.find(fmt::format("--trace {}", seed)), std::string::npos);
    EXPECT_FALSE(simulate(seed).breach);
    return;
  }
  FAIL() << "no seed broke the rule that " << name_of(GetParam().breaks);
}

INSTANTIATE_TEST_SUITE_P(
    Simulation, Sabotaged,
    testing::Values(Trap{"LyingDisks", Sabotage::kLyingDisks, Rule::kNoWriteLost},
                    Trap{"ForgetfulNodes", Sabotage::kForgetfulNodes, Rule::kNoRerun},
                    Trap{"UnaskedRequeue", Sabotage::kUnaskedRequeue, Rule::kNoUnaskedRerun},
                    Trap{"TwoFounders", Sabotage::kTwoFounders, Rule::kOneLeader},
                    Trap{"EagerNodes", Sabotage::kEagerNodes, Rule::kWholeGangs},
                    Trap{"CarelessNodes", Sabotage::kCarelessNodes, Rule::kRoom},
                    Trap{"NodesCarelessWithVolumes", Sabotage::kCarelessNodes, Rule::kOneUserOfVolume},
                    Trap{"RecreatingRollouts", Sabotage::kRecreatingRollouts, Rule::kRolloutKeepsReplicas},
                    Trap{"RaisedQuota", Sabotage::kRaisedQuota, Rule::kQuota},
                    Trap{"RepeatedWrites", Sabotage::kRepeatedWrites, Rule::kWritesOnce},
                    Trap{"TrustedStaleReads", Sabotage::kTrustedStaleReads, Rule::kFreshReads},
                    Trap{"EndlessPartition", Sabotage::kEndlessPartition, Rule::kConverges}),
    [](const testing::TestParamInfo<Trap>& trap) { return trap.param.name; });

}  // namespace
}  // namespace picket::sim
