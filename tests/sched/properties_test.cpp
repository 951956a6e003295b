#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "base/text.h"
#include "sched/kinds/registry.h"
#include "tests/emulator.h"
#include "tests/sched/support/random_history.h"

namespace picket::sched {
namespace {

constexpr int kRoundsMax = 200;

// A scenario that keeps its own script, so that a failure can be pasted into a file.
class Playthrough {
 public:
  void run(const std::string& line) {
    script.push_back(line);
    outputs.push_back(scenario.run(line));
  }

  // Runs a command for each pod that passes the test, and returns whether there was any.
  bool for_pods(const char* form, bool (*test)(const Pod&)) {
    std::set<std::string> commands;
    for (const auto& [uid, object] : scenario.stored()) {
      const Pod* pod = object_cast<Pod>(&object);
      if (pod != nullptr && test(*pod)) commands.insert(fmt::format(fmt::runtime(form), pod->metadata.name));
    }
    if (!commands.empty()) run(join({commands.begin(), commands.end()}, "; "));
    return !commands.empty();
  }

  // Lets nodes carry out their assignments and time pass, with no other input.
  bool comes_to_rest() {
    for (int round = 0; round < kRoundsMax; ++round) {
      if (for_pods("gone {}", is_stopping) || for_pods("running {}", is_unknown) ||
          for_pods("prepared {}", is_unknown_and_gated)) {
        continue;
      }
      const bool starting = std::ranges::any_of(objects_in(scenario.stored()), can_start);
      if (!starting && !scenario.scheduler().wake_at()) return true;
      run(starting ? "start" : "advance 1000 s");
    }
    return false;
  }

  Scenario scenario;
  Lines script;
  std::vector<Lines> outputs;

 private:
  static bool is_unknown(const Pod& pod) { return pod.status.task == TaskStatus::kUnknown && !is_gated(pod); }
  static bool is_unknown_and_gated(const Pod& pod) {
    return pod.status.task == TaskStatus::kUnknown && is_gated(pod);
  }
  static bool can_start(const Object& object) {
    const Pod* pod = object_cast<Pod>(&object);
    return pod != nullptr && pod->status.task == TaskStatus::kBound &&
           (!is_gated(*pod) || waits_at_barrier(*pod));
  }
  static bool is_stopping(const Pod& pod) {
    return !is_unplaced(pod) && !is_gone(pod) && (is_deleted(pod) || has_outcome(pod));
  }
};

void check_reasons(const Scheduler& scheduler) {
  for (const WaitingGang& gang : scheduler.overview().waiting) {
    const GangReport gang_report =
        scheduler.why({gang.kind, gang.name_space, gang.name}, NodesListed::kFew).value();
    EXPECT_FALSE(gang_report.obstacles.empty()) << gang.name.text << ' ' << gang_report.summary;
  }
}

// Whether a new job like this one would start, on a cluster that has no other work.
bool fits_alone(const Playthrough& play, const VolcanoJob& job, std::int32_t minimum) {
  std::vector<Object> setting = objects_in(play.scenario.stored());
  std::erase_if(setting, [](const Object& each) { return can_be_pending(kind_of(each)); });
  const Scheduler empty(setting, play.scenario.scheduler().revision(), Seed{}, Now());
  VolcanoJob again{{.name = job.metadata.name, .name_space = job.metadata.name_space}, job.spec};
  again.spec.min_available = minimum;
  const DryRunResult dry_run = Scheduler(empty).dry_run({Object(again)});
  return !dry_run.gangs.empty() && dry_run.gangs.front().state == GangState::kStarting;
}

void check_all_that_fits_runs(Playthrough& play) {
  const auto runs = [](const Pod& pod) { return pod.status.task == TaskStatus::kRunning; };
  // A bare pod that can never be placed would keep its quota for ever.
  const auto idles = [](const Pod& pod) { return pod.status.task == TaskStatus::kPending; };
  for (int round = 0; play.for_pods("exit {} 0", runs) || play.for_pods("delete pod {}", idles); ++round) {
    ASSERT_TRUE(play.comes_to_rest() && round < kRoundsMax) << "the work never ends";
  }
  for (const Object& object : play.scenario.scheduler().list(kKindOf<VolcanoJob>, {}, {})) {
    const VolcanoJob& job = object_cast<VolcanoJob>(object);
    if (is_finished(job.status.state.phase) || job.spec.suspend) continue;
    std::int32_t replicas = 0;
    for (const Role& role : job.spec.roles) replicas += role.replicas;
    const bool begun = job.status.succeeded + job.status.failed > 0;
    EXPECT_FALSE(fits_alone(play, job, begun ? replicas : job.spec.min_available))
        << job.metadata.name.text << " fits, and never runs: " << job.status.state.message;
  }
}

// A scheduler that is loaded again has other UIDs, other numbers for its dimensions and other hash tables.
void check_replay(const Playthrough& play) {
  Scenario again(/*forgetful=*/true);
  for (std::size_t i = 0; i < play.script.size(); ++i) {
    ASSERT_EQ(again.run(play.script[i]), play.outputs[i])
        << "line " << i + 1 << " went otherwise in a replay";
  }
}

// Returns the first violated invariant, followed by the script that leads to it.
std::string violation_in(std::uint32_t opening, const std::vector<std::uint32_t>& moves) {
  testing::TestPartResultArray violations;
  const testing::ScopedFakeTestPartResultReporter collector(&violations);
  Playthrough play;
  play.run(Move(opening).opening());
  for (auto move = moves.begin(); move != moves.end() && violations.size() == 0; ++move) {
    play.run(Move(*move).next(play.scenario.stored()));
    check_reasons(play.scenario.scheduler());
  }
  if (violations.size() == 0) {
    play.run(kHealNodes);
    play.run("replace queue a; replace queue default");  // In a fifo queue, what fits may never run.
    EXPECT_TRUE(play.comes_to_rest()) << "evictions or timers go on with no new input";
  }
  if (violations.size() == 0) check_all_that_fits_runs(play);
  if (violations.size() == 0) check_replay(play);
  if (violations.size() == 0) return {};
  return fmt::format("{}\nas a scenario:\n{}", violations.GetTestPartResult(0).message(),
                     join(play.script, "\n"));
}

// Small jobs arrive faster than they can run, and end one or two at a time, so only a reservation lets a
// large job start. That job must then not be evicted. Returns whether it got a reservation.
bool check_large_job_runs(std::uint32_t number) {
  constexpr int kTicksToFill = 4;
  constexpr int kTicksOfWork = 3;
  constexpr int kTicksMax = 40;
  const Lines queues = {"default", "a", "b"};
  Move move(number);
  Playthrough play;
  play.run(move.opening());
  const bool under_quota = number % 2 == 1;  // The namespace lab has no quota.
  if (!under_quota) play.run("use lab");
  const std::string& own_queue = queues[number / 2 % 3];
  // A queue of higher priority may starve others, so b gets the small jobs only if it has the large job too.
  const std::string& other_queue = queues[number / 6 % 2];
  const std::string rival = other_queue + (other_queue != own_queue && number >= 12 ? " class=high" : "");
  const std::string large = move.large_job("large", own_queue);
  VolcanoJob job = object_cast<VolcanoJob>(manifest_of(large));
  job.metadata.name_space = NamespaceName(under_quota ? "default" : "lab");
  const bool fits = fits_alone(play, job, job.spec.min_available);

  std::map<Uid, int> started_at;
  bool reserved = false;
  for (int tick = 0, made = 0; tick < kTicksMax; ++tick) {
    Lines commands = {"advance 5 s"};
    for (const auto& [uid, object] : play.scenario.stored()) {
      const Pod* pod = object_cast<Pod>(&object);
      if (pod == nullptr || is_unplaced(*pod)) continue;
      const std::string& name = pod->metadata.name.text;
      if (is_deleted(*pod) && !is_gone(*pod)) commands.push_back("gone " + name);
      if (pod->status.task != TaskStatus::kRunning || is_deleted(*pod)) continue;
      const int age = tick - started_at.try_emplace(pod->metadata.uid, tick).first->second;
      if (name.starts_with("large") && age == kTicksOfWork) return reserved;
      if (!name.starts_with("large") && age == 2)
        commands.push_back(fmt::format("delete job {}; gone {}", name.substr(0, name.find('-')), name));
    }
    if (tick == kTicksToFill) commands.push_back(large);
    for (int i = 0; i < 4 && play.scenario.scheduler().overview().waiting_count < 4; ++i)
      commands.push_back(move.small_job(fmt::format("s{}", ++made), i % 2 == 0 ? own_queue : rival));
    play.run(join(commands, "; ") + "; start");
    for (const Ref& gang : play.scenario.scheduler().gangs_with_reservations())
      reserved |= gang.name.text == "large";
    if (!fits && tick == 2 * kTicksToFill) break;
  }
  EXPECT_FALSE(fits) << "the large job starves:\n" << join(play.script, "\n");
  return reserved;
}

TEST(RandomHistories, StarveNoJobThatFits) {
  if (kEmulated) GTEST_SKIP() << "its 24 cases take minutes under the emulator, and count only together";
  int reserved = 0;
  for (std::uint32_t number = 0; number < 24 && !HasFailure(); ++number)
    reserved += check_large_job_runs(number) ? 1 : 0;
  EXPECT_GE(reserved, 8) << "the stream is too thin to starve anything";
}

// The usual moves, whose pods name claims of each mode and source, while those claims come and go.
void play_with_claims(std::uint32_t seed) {
  constexpr int kMoves = 60;
  const Lines claims = {"a RWO=1Gi",        "b RWOP=1Gi",       "c RWX=1Gi",
                        "d RWO=1Gi class=", "e RWO=1Gi class=", "f RWOP=1Gi class="};
  std::mt19937 random(seed);
  const auto any_claim = [&] { return claims[random() % claims.size()]; };
  Playthrough play;
  play.run(Move(seed).opening() +
           "; volume v1 RWO=1Gi nfs; volume v2 RWO=1Gi host; volume v3 RWOP=1Gi local=zone=a");
  play.run("claim " + join(claims, "; claim "));
  for (int count = 0; count < kMoves && !testing::Test::HasFailure(); ++count) {
    Lines words;
    const std::string line = Move(static_cast<std::uint32_t>(random())).next(play.scenario.stored());
    for (const std::string_view word : split(line, ' ')) {
      if (word.starts_with("cpu=") && !line.starts_with("replace") && random() % 4 != 0)
        words.push_back("claim=" + any_claim().substr(0, 1));
      words.emplace_back(word);
    }
    play.run(join(words, " "));
    if (random() % 12 == 0) play.run("delete claim " + any_claim().substr(0, 1));
    if (random() % 4 == 0) play.run("wiped; claim " + any_claim());
    check_reasons(play.scenario.scheduler());
  }
  if (!testing::Test::HasFailure()) check_replay(play);
  EXPECT_FALSE(testing::Test::HasFailure()) << "as a scenario:\n" << join(play.script, "\n");
}

TEST(RandomHistories, KeepTheRulesOfClaims) {
  // Other histories: --gtest_random_seed=N.
  const auto first = static_cast<std::uint32_t>(GTEST_FLAG_GET(random_seed));
  for (std::uint32_t count = 0; count < (kEmulated ? 1U : 4U) && !HasFailure(); ++count)
    play_with_claims(first + count);
}

TEST(RandomHistories, KeepEveryPromise) {
  setenv("RC_PARAMS", "seed=1 max_success=20", /*replace=*/0);
  EXPECT_TRUE(rc::check([] {
    const auto number =
        rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
    const std::uint32_t opening = *number;
    const auto moves = *rc::gen::resize(120, rc::gen::container<std::vector<std::uint32_t>>(number));
    if (const std::string violation = violation_in(opening, moves); !violation.empty()) RC_FAIL(violation);
  }));
}

}  // namespace
}  // namespace picket::sched
