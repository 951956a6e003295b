#include <gtest/gtest.h>

#include <algorithm>

#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

// A cluster too large to search for victims at every step, or to print in a scenario.
class FullCluster : public testing::Test {
 protected:
  static constexpr int kPods = 100;

  FullCluster() {
    const ResourceList room = {{ResourceName("cpu"), Quantity::from_units(kPods)}};
    scheduler_.node_heard({NodeName("n1"), {}, room, room}, now_);
    create("class high value=10");
    for (int i = 0; i < kPods; ++i) create(fmt::format("pod low{} cpu=1", i));
    evicted_after(Seconds(0));
  }

  void create(const std::string& line) { ASSERT_TRUE(scheduler_.create(manifest_of(line), now_)) << line; }

  // Each has its own shape, and finds no victims.
  void add_victimless(int count) {
    for (int i = 1; i <= count; ++i) create(fmt::format("pod huge{} class=high cpu={}", i, kPods + i));
  }

  std::ptrdiff_t evicted_after(Duration time) {
    now_.boot += time;
    return std::ranges::count_if(scheduler_.step(now_), [](const Change& change) {
      const Pod* pod = object_cast<Pod>(change.after.get());
      return pod != nullptr && pod->status.eviction;
    });
  }

  Now now_;
  Scheduler scheduler_{{}, Revision(), Seed{}, now_};
};

TEST_F(FullCluster, SearchesASecondAfterAChangeAndThenRests) {
  add_victimless(20);
  EXPECT_EQ(Scheduler(scheduler_)
                .dry_run({Object(manifest_of("pod urgent class=high cpu=2"))})
                .gangs.at(0)
                .victims.count,
            2);
  create("pod urgent class=high cpu=2");
  EXPECT_EQ(evicted_after(Seconds(0)), 0);
  EXPECT_TRUE(scheduler_.wake_at() == now_.boot + Seconds(1));
  EXPECT_EQ(evicted_after(Seconds(1)), 2);
  EXPECT_EQ(evicted_after(Seconds(1)), 0);
  EXPECT_EQ(evicted_after(Seconds(3600)), 0);
  EXPECT_FALSE(scheduler_.wake_at());
}

TEST_F(FullCluster, ReachesAGangBehindManyThatSearchInVainWhileChangesGoOn) {
  add_victimless(300);
  create("pod urgent class=high cpu=1");
  EXPECT_EQ(evicted_after(Seconds(0)), 0);
  EXPECT_EQ(evicted_after(Seconds(1)), 0) << "one round's effort is not bounded";
  create("namespace news");
  EXPECT_EQ(evicted_after(Seconds(1)), 1);
}

}  // namespace
}  // namespace picket::sched
