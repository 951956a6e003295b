#include "tests/sched/scenario.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/text.h"

namespace picket::sched {
namespace {

constexpr const char* kFolder = PICKET_TESTS_DIR "/scenarios/";

Lines scenario_names() {
  Lines names;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) {
    if (entry.path().extension() == ".txt") names.push_back(entry.path().stem());
  }
  return names;
}

// The text, with what its commands put out in place of what it expects.
std::string play(const std::string& text, bool forgetful) {
  std::string played;
  auto scenario = std::make_unique<Scenario>(forgetful);
  int number = 0;
  for (const std::string_view line : split(trim(text), '\n')) {
    SCOPED_TRACE(fmt::format("line {}: {}", ++number, line));
    if (line.starts_with("=>")) continue;
    played += fmt::format("{}\n", line);
    if (line.starts_with("---")) {
      scenario = std::make_unique<Scenario>(forgetful);
    } else if (!line.empty() && !line.starts_with('#')) {
      for (const std::string& output : scenario->run(std::string(line))) played += "=> " + output + '\n';
    }
  }
  return played;
}

class Scenarios : public testing::TestWithParam<std::string> {};

TEST_P(Scenarios, PlayAsWritten) {
  const std::string path = kFolder + GetParam() + ".txt";
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  const std::string played = play(text, false);
  if (std::getenv("PICKET_REWRITE_SCENARIOS") != nullptr) std::ofstream(path) << played;
  EXPECT_EQ(text, played);
  EXPECT_EQ(played, play(text, true)) << "it matters whether the scheduler is loaded again";
}

INSTANTIATE_TEST_SUITE_P(Files, Scenarios, testing::ValuesIn(scenario_names()),
                         [](const auto& each) { return each.param; });

// Makes up what callers and nodes might do next.
class History {
 public:
  explicit History(int seed) : random_(static_cast<std::uint32_t>(seed)) {}

  std::string next(const Stored& stored) {
    std::string report = report_on(stored);
    if (!report.empty() && below(10) < 6) return report;
    switch (below(12)) {
      case 0:
      case 1:
        return fmt::format("job j{} min={} role.w={} cpu={}", below(6), below(3), 2 + below(3), 1 + below(2));
      case 2:
        return fmt::format("job j{} role.a=1 cpu={} role.b={} cpu=1", below(6), 1 + below(3), 1 + below(3));
      case 3:
        return fmt::format("pod p{} cpu={}{}", below(6), 1 + below(3), pick({"", " group=g", " node=n2"}));
      case 4:
        return pick({"group g min=2", "delete group g", "replace quota q cpu=6", "replace quota q cpu=11"});
      case 5:
        return fmt::format("delete job j{}{}", below(6), pick({"", "", " force"}));
      case 6:
      case 7:
        return fmt::format("delete pod {}{}", pick_pod(stored), pick({"", "", " force"}));
      case 8:
        return fmt::format("{} n{}", pick({"silent", "cordon"}), 1 + below(3));
      case 9:
        return "heard n1,n2,n3; uncordon n1; uncordon n2; uncordon n3";
      default:
        return pick({"start", "advance 20 s"});
    }
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string pick(const Lines& choices) { return choices.empty() ? "" : choices[below(choices.size())]; }

  std::string pick_pod(const Stored& stored) {
    Lines names = {"p0"};
    for (const auto& [uid, object] : stored) {
      if (kind_of(object) == Kind::kPod) names.push_back(metadata_of(object).name.text);
    }
    return pick(names);
  }

  std::string report_on(const Stored& stored) {
    Lines reports;
    for (const auto& [uid, object] : stored) {
      const Pod* pod = std::get_if<Pod>(&object);
      if (pod == nullptr || is_unplaced(*pod) || is_gone(*pod)) continue;
      Lines forms = {"running {}", "exit {} 0", "exit {} 1", "releasing {} 0"};
      if (is_starting(*pod)) forms = {"running {}", "running {}", "unprepared {}"};
      if (is_held_back(*pod)) forms = {"prepared {}", "prepared {}", "prepared {}", "unprepared {}"};
      if (is_deleted(*pod) || has_outcome(*pod))
        forms = {"gone {}", "gone {}", "stuck {} Zombie", "stuck {} Blocked"};
      reports.push_back(fmt::format(fmt::runtime(pick(forms)), pod->metadata.name));
    }
    return pick(reports);
  }

  std::mt19937 random_;
};

class RandomHistories : public testing::TestWithParam<int> {};

TEST_P(RandomHistories, KeepTheInvariants) {
  constexpr int kLength = 150;
  Scenario scenario;
  History history(GTEST_FLAG_GET(random_seed) * 100 + GetParam());  // --gtest_random_seed gives others.
  std::string script = "node n1,n2,n3 cpu=3; quota q cpu=11";
  scenario.run(script);
  for (int i = 0; i < kLength && !HasFailure(); ++i) {
    const std::string line = history.next(scenario.stored());
    script += '\n' + line;
    scenario.run(line);
  }
  EXPECT_FALSE(HasFailure()) << "as a scenario:\n" << script;
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistories, testing::Range(0, 8));

}  // namespace
}  // namespace picket::sched
