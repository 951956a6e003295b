#include "tests/sched/support/app_rig.h"

namespace picket::sched {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class StatefulSets : public AppRig {
 protected:
  StatefulSets() {
    hear("a");
    hear("b");
    // Force-deleted pods count too.
    after_step_ = [this] {
      std::set<ObjectName> names;
      for (const auto& [uid, object] : stored_)
        EXPECT_TRUE(!holds<Pod>(object) || names.insert(object.metadata().name).second)
            << object.metadata().name.text;
    };
  }

  [[nodiscard]] Lines versions() const {
    Lines lines;
    for (const Pod& pod : pods("db"))
      lines.push_back(pod.metadata.name.text + '=' + pod.metadata.labels.at("version"));
    return lines;
  }

  [[nodiscard]] Lines claims() const {
    Lines lines;
    for (const Ref& each : scheduler_->refs(kKindOf<PersistentVolumeClaim>, {}))
      lines.push_back(each.name.text);
    return lines;
  }

  static StatefulSet with_claim(StatefulSet set) {
    ClaimTemplate& claim = set.spec.claims.emplace_back();
    claim.metadata.name = ObjectName("data");
    claim.spec = {{AccessMode::kReadWriteOnce}, {{{ResourceName("storage"), Quantity::from_units(1024)}}}};
    return set;
  }
};

TEST_F(StatefulSets, PodsStartInOrderWithStableNames) {
  StatefulSet db = app_of<StatefulSet>("db", 3);
  db.spec.pod.metadata.labels["version"] = "bad";
  db.spec.service = ObjectName("peers");
  create(db);
  EXPECT_THAT(versions(), ElementsAre("db-0=bad"));
  set_version<StatefulSet>("db", "v1");
  settle(Seconds(10));
  EXPECT_THAT(versions(), ElementsAre("db-0=v1", "db-1=v1", "db-2=v1"));
  EXPECT_EQ(pod_named("db-1").spec.hostname, "db-1");
  EXPECT_EQ(pod_named("db-1").spec.subdomain, "peers");
}

TEST_F(StatefulSets, ABadVersionStopsAtOnePodAndAnUndoReplacesThat) {
  for (const PodManagement management : {PodManagement::kOrderedReady, PodManagement::kParallel}) {
    StatefulSet db = app_of<StatefulSet>("db", 3);
    db.spec.management = management;
    create(db);
    set_version<StatefulSet>("db", "crashing");
    settle(Seconds(30));
    ASSERT_TRUE(scheduler_->remove(ref<Pod>("db-2"), {}, now_));
    remove(ref<Pod>("db-0"));
    EXPECT_THAT(versions(), ElementsAre("db-0=v1", "db-1=v1", "db-2=crashing"));
    set_version<StatefulSet>("db", "v1");
    EXPECT_THAT(versions(), ElementsAre("db-0=v1", "db-1=v1", "db-2=v1"));
    remove(ref<StatefulSet>("db"));
  }
}

TEST_F(StatefulSets, PodsThatHaveBrokenSinceTheyStartedGetAFixButNoMoreThanOneGetsABadOne) {
  create(app_of<StatefulSet>("db", 3));
  for (const Pod& pod : pods("db")) set_ready(pod, false);
  set_version<StatefulSet>("db", "bad");
  EXPECT_THAT(versions(), ElementsAre("db-0=bad", "db-1=v1", "db-2=v1"));
  set_version<StatefulSet>("db", "v2");
  settle(Seconds(30));
  EXPECT_THAT(versions(), ElementsAre("db-0=v2", "db-1=v2", "db-2=v2"));
}

TEST_F(StatefulSets, NoPodIsReplacedWhileAThreadOfItMayLive) {
  create(app_of<StatefulSet>("db", 1));
  make_stuck("db-0");
  const Pod old = pod_named("db-0");
  remove(ref<Pod>("db-0"));
  EXPECT_EQ(get<StatefulSet>("db").status.waiting.value().reason, "ReleasingFailed");
  remove(ref<Pod>("db-0"), {.grace = Seconds(0)});
  remove(ref<StatefulSet>("db"));
  create(app_of<StatefulSet>("db", 1));
  settle(Seconds(1'000));
  EXPECT_THAT(pods("db"), IsEmpty());
  report(old, {.stage = Stage::kGone});
  settle();
  EXPECT_THAT(serving("db"), SizeIs(1));
}

TEST_F(StatefulSets, ZombiesAloneHoldUpNoPod) {
  create(app_of<StatefulSet>("db", 1));
  make_stuck("db-0");
  const Pod old = pod_named("db-0");
  set_version<StatefulSet>("db", "v2");
  report(old, {.stage = Stage::kStuck, .teardown = Teardown{.cause = Cause::kZombie, .live_threads = false}});
  settle();
  EXPECT_THAT(versions(), ElementsAre("db-0=v2"));
}

TEST_F(StatefulSets, APodOnASilentNodeWaitsUntilTheNodeIsBackOrDeleted) {
  create(app_of<StatefulSet>("db", 1));
  const Pod first = pod_named("db-0");
  scheduler_->node_silent(*silent_.insert(first.spec.node).first, now_);
  settle(std::chrono::hours(25));
  hear(first.spec.node.text);
  EXPECT_EQ(pod_named("db-0").metadata.uid, first.metadata.uid);
  scheduler_->node_silent(*silent_.insert(first.spec.node).first, now_);
  remove({Kind::kNode, {}, ObjectName(first.spec.node.text)});
  EXPECT_THAT(serving("db"), SizeIs(1));
}

TEST_F(StatefulSets, ClaimsAreKeptUnlessThePolicySaysDelete) {
  create(with_claim(app_of<StatefulSet>("db", 3)));
  EXPECT_EQ(pod_named("db-1").spec.volumes.at(0).claim->name.text, "data-db-1");
  edit<StatefulSet>("db", [](StatefulSet& db) { db.spec.replicas = 2; });
  remove(ref<StatefulSet>("db"));
  EXPECT_THAT(claims(), ElementsAre("data-db-0", "data-db-1", "data-db-2"));

  StatefulSet db = with_claim(app_of<StatefulSet>("db", 3));
  db.spec.retention = {ClaimRetention::kDelete, ClaimRetention::kDelete};
  create(db);
  create(PersistentVolumeClaim{{.name = ObjectName("data-db-9")}, db.spec.claims.at(0).spec});
  edit<StatefulSet>("db", [](StatefulSet& each) { each.spec.replicas = 2; });
  EXPECT_THAT(claims(), ElementsAre("data-db-0", "data-db-1", "data-db-9"));
  remove(ref<StatefulSet>("db"));
  EXPECT_THAT(claims(), ElementsAre("data-db-9"));
}

}  // namespace
}  // namespace picket::sched
