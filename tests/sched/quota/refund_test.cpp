#include <gtest/gtest.h>

#include <random>

#include "sched/kinds/registry.h"
#include "tests/emulator.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

// Under a quota of 4 CPUs, a job of four runs two pods on the small node, and two more wait.
class Refunds : public testing::Test {
 protected:
  Refunds() {
    elect();
    hear_nodes();
    create("quota q cpu=4");
  }

  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  void elect() {
    const Revision revision = scheduler_ ? scheduler_->revision() : Revision();
    scheduler_ = std::make_unique<Scheduler>(objects_in(stored_), revision, Seed{random_(), random_()}, now_);
  }

  void hear_nodes() {
    scheduler_->node_heard({.name = small_, .allocatable = {{cpu_, Quantity::from_units(2)}}}, now_);
    scheduler_->node_heard({.name = NodeName("large"), .allocatable = {{cpu_, Quantity::from_units(4)}}},
                           now_);
  }

  void create(const std::string& line) {
    ASSERT_TRUE(scheduler_->create(manifest_of(line), now_)) << line;
    commit();
  }

  [[nodiscard]] std::vector<Pod> pods() const {
    std::vector<Pod> all;
    for (const auto& [uid, object] : stored_) {
      if (const auto* pod = object_cast<Pod>(&object)) all.push_back(*pod);
    }
    return all;
  }

  [[nodiscard]] std::int64_t used() const {
    const Object quota = scheduler_->get({Kind::kResourceQuota, {}, ObjectName("q")}).value();
    return object_cast<ResourceQuota>(quota).status.used.at(cpu_).units();
  }

  // Stores a step, perhaps changes the leader, and recounts.
  void commit() {
    for (const Change& change : scheduler_->step(now_)) {
      if (change.before) stored_.erase(metadata_of(*change.before).uid);
      if (change.after) stored_.emplace(metadata_of(*change.after).uid, *change.after);
    }
    if (below(8) == 0) elect();
    const auto is_charged = [](const Pod& pod) {
      return !pod.status.tombstone && !is_unplaced(pod) && !is_gone(pod) &&
             pod.status.task != TaskStatus::kReleasingFailed;
    };
    ASSERT_EQ(used(), std::ranges::count_if(pods(), is_charged));
  }

  void report(const Pod& pod, Stage stage) {
    scheduler_->observe(pod.spec.node, {{pod.metadata.uid, pod.status.attempt}, stage}, now_);
  }

  // A pod that ends on its node with no exit status has failed, as one that has timed out has.
  void disturb() {
    const std::vector<Pod> all = pods();
    if (all.empty()) return;
    const Pod& pod = all[below(static_cast<std::uint32_t>(all.size()))];
    const std::array stages = {Stage::kRunning, Stage::kReleasing, Stage::kStuck, Stage::kGone,
                               Stage::kPrepareFailed};
    const std::uint32_t choice = below(10);
    if (choice < stages.size()) report(pod, stages.at(choice));
    if (choice == 5) (void)scheduler_->remove(ref_of(pod), any_grace(), now_);
    if (choice == 6) scheduler_->node_silent(small_, now_);
    if (choice == 7) now_.boot += Seconds(40);
    if (choice == 8)
      (void)scheduler_->create(manifest_of("job urgent class=system-node-critical role.w=3 cpu=1"), now_);
    if (choice == 9) hear_nodes();
    commit();
  }

  DeleteOptions any_grace() { return below(3) == 0 ? DeleteOptions{Seconds(0)} : DeleteOptions(); }

  void tear_down(std::uint32_t disturbances) {
    for (const Object& job : scheduler_->list(kKindOf<VolcanoJob>, {}, {})) {
      ASSERT_TRUE(scheduler_->remove(ref_of(job), any_grace(), now_));
    }
    commit();
    for (std::uint32_t i = 0; i < disturbances; ++i) disturb();
    (void)scheduler_->remove({kKindOf<VolcanoJob>, {}, ObjectName("urgent")}, {}, now_);
    hear_nodes();
    for (const Pod& pod : pods()) report(pod, Stage::kGone);
    commit();
    ASSERT_EQ(used(), 0);
  }

 private:
  const ResourceName cpu_{"cpu"};
  const NodeName small_{"small"};
  std::mt19937 random_{static_cast<std::uint32_t>(GTEST_FLAG_GET(random_seed))};
  Now now_;
  Stored stored_;
  std::unique_ptr<Scheduler> scheduler_;
};

TEST_F(Refunds, AllQuotaComesBackHoweverAJobEnds) {
  for (int round = 0; round < (kEmulated ? 30 : 1000) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    create("job j min=2 role.w=4 cpu=1 node=small");
    ASSERT_EQ(used(), 2);
    for (const Pod& pod : below(4) == 0 ? std::vector<Pod>() : pods()) report(pod, Stage::kRunning);
    for (std::uint32_t left = below(4); left > 0; --left) disturb();
    tear_down(below(3));
    create("job whole role.w=4 cpu=1 node=large");
    ASSERT_EQ(used(), 4);
    tear_down(0);
  }
}

}  // namespace
}  // namespace picket::sched
