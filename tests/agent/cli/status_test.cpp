#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <regex>

#include "agent/api/metrics/prometheus.h"
#include "agent/cli/common/arguments.h"
#include "agent/cli/status/status_screen.h"
#include "agent/leader/commit/latency_recorder.h"
#include "base/text.h"

// The status screen and the metrics, both drawn from an overview.
namespace picket::agent {
namespace status_test {

using namespace std::chrono_literals;
using sched::NamespaceName;
using sched::NodeName;
using sched::ObjectName;
using sched::Quantity;
using sched::QueueName;
using testing::AllOf;
using testing::HasSubstr;

constexpr WallTime kNoon{12h};

sched::ResourceList amounts(std::string_view text) {
  sched::ResourceList list;
  EXPECT_TRUE(add_resources(text, list)) << text;
  return list;
}

// Fifty nodes, of which the last has a stuck pod, and 100,000 waiting jobs. `name` is in every text.
sched::Overview crowded(const std::string& name) {
  sched::Overview overview{.leader = NodeName(name), .waiting_count = 100'000};
  sched::ResourceList room = amounts("cpu=1250m,memory=8000000001,ephemeral-storage=7Ei");
  room[sched::ResourceName("example.com/" + name)] = Quantity::from_units(123'456'789);
  for (int i = 10; i < 60; ++i) {
    const std::string each = fmt::format("{}{}", name, i);
    overview.nodes.push_back(
        {.name = NodeName(each), .ready = true, .allocatable = room, .used = room, .shortfalls = {name}});
    overview.queues.push_back({.name = QueueName(each), .allocated = room, .waiting_count = 2000});
    overview.quotas.push_back({NamespaceName(each), ObjectName(name), room, room});
    if (i < 30)
      overview.waiting.push_back({.name_space = NamespaceName("lab"),
                                  .name = ObjectName(each),
                                  .message = "needs " + name,
                                  .created_at = kNoon - 1h});
  }
  overview.nodes.back().stuck = room;
  overview.stuck.push_back(
      {.node = overview.nodes.back().name,
       .teardown = {sched::Cause::kTraced, kNoon - 90s, name, {{sched::Pid(71), name}}}});
  return overview;
}

TEST(StatusScreen, FitsEightyColumnsOfPlainAsciiWhateverTheNames) {
  for (const std::string& name :
       {std::string("n"), std::string(253, 'n'), std::string("\x1b[2J\r\n\xc2\x9b\xd0\x9b")}) {
    const std::string screen = status_screen(crowded(name), kNoon);
    for (const std::string_view line : split(screen, '\n')) {
      EXPECT_LE(line.size(), 80) << line;
      EXPECT_TRUE(std::ranges::all_of(line, [](char byte) { return byte >= ' ' && byte <= '~'; })) << line;
    }
  }
}

TEST(StatusScreen, SaysOnceWhatManyShare) {
  EXPECT_THAT(status_screen(crowded("n"), kNoon),
              AllOf(HasSubstr("On n10, n11, n12 and 47 more\n"), HasSubstr("WAITING (100000)"),
                    HasSubstr("and 17 more, up to 60m old\n    needs n\n  and 99980 more"),
                    HasSubstr("1.25/1.25"), HasSubstr("7.5Gi/7.5Gi"), HasSubstr(" 62.5/62.5")));
}

TEST(StatusScreen, KeepsWhatIsInTroubleOnAShortTerminal) {
  for (const std::ptrdiff_t height : {1, 9, 23, 40, 70}) {
    const std::string screen = status_screen(crowded("n"), kNoon, {}, static_cast<std::size_t>(height));
    EXPECT_LE(std::ranges::count(screen, '\n'), height);
    if (height < 23) continue;
    EXPECT_THAT(screen,
                AllOf(HasSubstr("\nn59 "), HasSubstr("on n59, for 90s"), HasSubstr("Traced: pid 71")));
  }
}

TEST(StatusScreen, ColourAddsNothingButColour) {
  const std::string coloured = status_screen(crowded("n"), kNoon, {.colour = true, .unicode = true});
  EXPECT_THAT(coloured, HasSubstr("\x1b[1;31mXXX"));
  EXPECT_EQ(std::regex_replace(coloured, std::regex("\x1b\\[[0-9;]+m"), ""),
            status_screen(crowded("n"), kNoon, {.unicode = true}));
}

TEST(StatusScreen, KeepsAPathWhole) {
  const std::string path = "/sys/fs/cgroup/" + std::string(100, 'p') + "/freezer.state";
  EXPECT_THAT(status_screen({.stuck = {{.teardown = {.remedy = "write to " + path + " now"}}}}, kNoon),
              AllOf(HasSubstr(path + '\n'), HasSubstr("NO LEADER")));
}

TEST(StatusScreen, ABarShowsEveryPartThatExists) {
  const auto drawn = [](int limit, int used, int releasing, int stuck) {
    const auto units = Quantity::from_units;
    return bar({units(limit), units(used), units(releasing), units(stuck)}, 8, {});
  };
  EXPECT_EQ(drawn(8, 6, 1, 2), "###~XX..");
  EXPECT_EQ(drawn(1000, 999, 1, 1), "#####~X.");
  EXPECT_EQ(drawn(1000, 1, 0, 0), "#.......");
  EXPECT_EQ(drawn(1, 4, 0, 2), "####XXXX");
  EXPECT_EQ(drawn(0, 0, 0, 0), "        ");
}

TEST(StatusScreen, AmountsAreShort) {
  for (const auto& [given, shown] : std::map<std::string, std::string>{{"cpu=0", "0"},
                                                                       {"cpu=50m", "50m"},
                                                                       {"cpu=3960m", "3.96"},
                                                                       {"cpu=1500", "1.5k"},
                                                                       {"memory=300", "300"},
                                                                       {"memory=1010Mi", "1Gi"},
                                                                       {"memory=102300Mi", "100Gi"},
                                                                       {"memory=7Ei", "7Ei"}}) {
    const auto [name, amount] = *amounts(given).begin();
    EXPECT_EQ(short_amount(name, amount), shown);
  }
}

TEST(Metrics, AmountsAreExactAndLabelsEscaped) {
  EXPECT_THAT(cluster_metrics(crowded("a\"\\\n"), kNoon),
              AllOf(HasSubstr(R"(picket_node_resource{node="a\"\\\\x0a10",state="used",resource="cpu"} 1.25)"
                              "\n"),
                    HasSubstr("resource=\"ephemeral-storage\"} 8070450532247928832\n"),
                    HasSubstr("cause=\"Traced\"} 90\n"), HasSubstr("picket_stuck_pods{cause=\"Zombie\"} 0\n"),
                    HasSubstr("picket_waiting_gang_oldest_seconds 3600\n")));
}

TEST(Metrics, APodIsTimedFromItsPlacingOrTheEndOfItsWait) {
  Health health;
  LatencyRecorder latency_recorder(health.latencies);
  std::shared_ptr<const sched::Object> before;
  const auto becomes = [&](const sched::PodStatus& status, Duration at) {
    const auto after = std::make_shared<const sched::Object>(sched::Pod{.status = status});
    latency_recorder.proposed({{std::exchange(before, after), after}}, Instant(at));
    latency_recorder.committed(Instant(at + 5ms));
  };
  becomes({.task = sched::TaskStatus::kBound, .replica = sched::Replica{.gated = true}}, 1s);
  becomes({.task = sched::TaskStatus::kBound}, 9000ms);
  becomes({.task = sched::TaskStatus::kBound}, 9010ms);
  becomes({.task = sched::TaskStatus::kRunning, .started_at = kNoon}, 9030ms);
  becomes({.task = sched::TaskStatus::kSucceeded, .started_at = kNoon}, 20s);
  EXPECT_THAT(
      agent_metrics(health, true),
      AllOf(HasSubstr("start_duration_seconds_sum 0.03\n"), HasSubstr("start_duration_seconds_count 1\n"),
            HasSubstr("commit_duration_seconds_bucket{le=\"0.002\"} 0\n"),
            HasSubstr("commit_duration_seconds_bucket{le=\"0.005\"} 5\n"),
            HasSubstr("commit_duration_seconds_bucket{le=\"+Inf\"} 5\n")));
}

}  // namespace status_test
}  // namespace picket::agent
