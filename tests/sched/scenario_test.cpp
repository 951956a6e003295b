#include "tests/sched/support/scenario.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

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

// Returns the scenario with its actual output in place of the expected output.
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

}  // namespace
}  // namespace picket::sched
