#include <random>

#include "sched/admission/tenant_grants.h"
#include "tests/sched/support/app_rig.h"

namespace picket::sched {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Deployments : public AppRig {
 protected:
  Deployments() {
    hear("a");
    hear("b");
  }

  [[nodiscard]] DeploymentStatus status() const { return get<Deployment>("web").status; }
  [[nodiscard]] std::string progress() const {
    return condition_of(status(), AppCondition::kProgressing)->reason;
  }
  void roll_out(const std::string& version, Seconds time = Seconds(30)) {
    set_version<Deployment>("web", version);
    settle(time);
  }
  void expect_always_ready(std::size_t least) {
    after_step_ = [this, least] { EXPECT_GE(serving("web").size(), least); };
  }
  void create_budget(const char* min_available) {
    create(DisruptionBudget{{.name = ObjectName("keep")},
                            {CountOrPercent(min_available), LabelSelector{{{"app", "web"}}}}});
  }
  Verdict<Object> evict(const Pod& pod) { return scheduler_->remove(ref_of(pod), {.evict = true}, now_); }
};

TEST_F(Deployments, ReplicasGoToDifferentNodesAndAllStayReadyThroughARollout) {
  create(app_of<Deployment>("web", 2));
  EXPECT_THAT(serving("web"), ElementsAre("v1@a", "v1@b"));
  expect_always_ready(2);
  roll_out("v2");
  EXPECT_THAT(serving("web"), ElementsAre("v2@a", "v2@b"));
  EXPECT_EQ(progress(), kRolloutComplete);
  EXPECT_FALSE(scheduler_->wake_at()) << "an app at rest needs no timer";
}

TEST_F(Deployments, NoKindOfBadVersionTakesAHealthyPodDown) {
  create(app_of<Deployment>("web", 2));
  expect_always_ready(2);
  for (const auto& [version, reason] :
       {std::pair("bad", "NotReady"), {"crashing", "CrashLoopBackOff"}, {"mistyped", "ImagePullBackOff"}}) {
    roll_out(version, Seconds(599));
    EXPECT_EQ(progress(), "ReplicaSetUpdated") << version;
    settle(Seconds(1));
    EXPECT_EQ(progress(), kRolloutFailed) << version;
    EXPECT_EQ(status().waiting.value().reason, reason);
    EXPECT_THAT(serving("web"), ElementsAre("v1@a", "v1@b"));
  }
  roll_out("v1", Seconds(0));
  EXPECT_EQ(progress(), kRolloutComplete);
  EXPECT_THAT(pods("web"), SizeIs(2));
}

TEST_F(Deployments, ASurgeUnderAFullQuotaDisplacesOnePodAtATime) {
  create("quota q cpu=2");
  create(app_of<Deployment>("web", 2));
  create("job waits role.w=1 cpu=1");
  after_step_ = [this] {
    EXPECT_GE(serving("web").size(), 1U);
    EXPECT_LE(get<ResourceQuota>("q").status.used.at(ResourceName("cpu")), Quantity::from_units(2));
  };
  roll_out("v2");
  EXPECT_EQ(progress(), kRolloutComplete) << "the older job must not get the room that an old pod gives up";
}

TEST_F(Deployments, ADisplacedPodComesBackIfItsSuccessorFails) {
  create(app_of<Deployment>("web", 1, "cpu=1 port=1883 select.kubernetes.io/hostname=a"));
  for (const auto& [version, time] : {std::pair("mistyped", 0), {"crashing", 0}, {"bad", 600}}) {
    roll_out(version, Seconds(time));
    EXPECT_THAT(serving("web"), ElementsAre("v1@a")) << version;
    EXPECT_EQ(progress(), kRolloutFailed);
    EXPECT_EQ(status().waiting.value().reason, kRolloutHalted);
    expect_always_ready(1);
    settle(Seconds(1'000));
    after_step_ = nullptr;
  }
  roll_out("v2");
  EXPECT_THAT(serving("web"), ElementsAre("v2@a"));
}

TEST_F(Deployments, AFixReplacesABrokenPodThatHoldsTheOnlyRoom) {
  create("quota q cpu=1");
  Deployment web = app_of<Deployment>("web", 1);
  web.spec.pod.metadata.labels["version"] = "crashing";
  web.spec.strategy.rolling = {CountOrPercent("0"), CountOrPercent("1")};
  create(web);
  roll_out("v2");
  EXPECT_EQ(progress(), kRolloutComplete);
}

TEST_F(Deployments, OneThatIsShortOfRoomCanRollOutASmallerVersion) {
  create(app_of<Deployment>("web", 3, "cpu=4"));
  expect_always_ready(1);
  edit<Deployment>(
      "web", [](Deployment& web) { web.spec.pod.spec = app_of<Deployment>("web", "cpu=2").spec.pod.spec; });
  settle(Seconds(30));
  EXPECT_EQ(progress(), kRolloutComplete);
}

TEST_F(Deployments, ScalingDuringARecreateStartsNoPodBesideAnOldOne) {
  Deployment web = app_of<Deployment>("web", 1);
  web.spec.strategy.type = DeploymentStrategyType::kRecreate;
  create(web);
  web.spec.pod.metadata.labels["version"] = "v2";
  for (const std::int32_t replicas : {1, 2}) {
    web.spec.replicas = replicas;
    ASSERT_TRUE(scheduler_->replace(web, now_));
    step();
    EXPECT_THAT(pods("web"), SizeIs(1));
  }
  settle();
  EXPECT_THAT(serving("web"), ElementsAre("v2@a", "v2@b"));
}

TEST_F(Deployments, AfterTwoBadVersionsTheHealthyOneComesBack) {
  create("quota q cpu=1");
  create(app_of<Deployment>("web", 1));
  roll_out("bad");
  roll_out("crashing");
  EXPECT_THAT(serving("web"), ElementsAre("v1@a"));
}

TEST_F(Deployments, TwoRevisionsNeverShareAReadWriteOnceClaim) {
  create(PersistentVolumeClaim{
      {.name = ObjectName("data")},
      {{AccessMode::kReadWriteOnce}, {{{ResourceName("storage"), Quantity::from_units(1024)}}}}});
  after_step_ = [this] {
    std::set<std::string> versions;
    for (const Pod& pod : pods("web")) {
      if (!is_unplaced(pod)) versions.insert(pod.metadata.labels.at("version"));
    }
    EXPECT_LE(versions.size(), 1U);
  };
  for (const std::int32_t replicas : {1, 4}) {
    Deployment web = app_of<Deployment>("web", replicas, "cpu=1 select.kubernetes.io/hostname=a");
    web.spec.pod.spec.volumes.emplace_back(Volume{VolumeName("data")}).claim.emplace().name =
        ObjectName("data");
    create(web);
    roll_out("v2");
    EXPECT_EQ(progress(), kRolloutComplete);
    roll_out("mistyped");
    EXPECT_EQ(serving("web"), Lines(replicas, "v2@a"));
    edit<Deployment>("web", [](Deployment& each) {
      each.spec.pod.spec.volumes.emplace_back(Volume{VolumeName("more")}).claim.emplace().name =
          ObjectName("typo");
    });
    EXPECT_GE(std::ssize(serving("web")), std::max(replicas - 1, 1)) << "the second claim is missing";
    edit<Deployment>("web", [](Deployment& each) { each.spec.pod.spec.volumes.pop_back(); });
    edit<Deployment>("web", [](Deployment& each) {
      each.spec.pod.spec.node_selector = {{"kubernetes.io/hostname", "b"}};
    });
    EXPECT_GE(std::ssize(serving("web")), std::max(replicas - 1, 1)) << "the claim is on a";
    remove(ref<Deployment>("web"));
  }
}

TEST_F(Deployments, NoPodIsDisplacedForOneThatWouldStillNotFitOrAgainstAStatedBound) {
  create("quota q cpu=1");
  create(app_of<Deployment>("web", 1));
  expect_always_ready(1);
  for (const char* words : {"cpu=2", "cpu=1 select.zone=none"}) {
    edit<Deployment>(
        "web", [&](Deployment& web) { web.spec.pod.spec = app_of<Deployment>("web", words).spec.pod.spec; });
    settle(Seconds(30));
    EXPECT_EQ(status().updated, 1) << words;
  }
  edit<Deployment>("web", [](Deployment& web) {
    web.spec.pod.spec = app_of<Deployment>("web", "cpu=1 grace=1").spec.pod.spec;
    web.spec.strategy.rolling->max_unavailable = CountOrPercent("0");
  });
  settle(Seconds(30));
  EXPECT_THAT(status().waiting.value().message, HasSubstr("exceeded quota"));
}

TEST_F(Deployments, AStuckPodHoldsUpNoRecreateAndItsNodeIsAvoided) {
  Deployment web = app_of<Deployment>("web", 1);
  web.spec.strategy.type = DeploymentStrategyType::kRecreate;
  hear("b", 1);  // Placement would prefer a, which has more room even with the stuck pod.
  create(web);
  ASSERT_THAT(serving("web"), ElementsAre("v1@a"));
  make_stuck(pods("web").at(0).metadata.name.text);
  roll_out("v2", Seconds(0));
  EXPECT_THAT(serving("web"), ElementsAre("v2@b"));
  EXPECT_EQ(progress(), kRolloutComplete);
}

TEST_F(Deployments, APodOnASilentNodeIsReplacedAfterAMinuteWithItsCause) {
  create(app_of<Deployment>("web", 2));
  scheduler_->node_silent(*silent_.emplace("b").first, now_);
  settle(Seconds(59));
  EXPECT_THAT(serving("web"), ElementsAre("v1@a"));
  settle(Seconds(1));
  EXPECT_THAT(serving("web"), ElementsAre("v1@a", "v1@a"));
  EXPECT_THAT(pods("web"), testing::Contains(testing::Truly([](const Pod& pod) {
                return pod.status.rerun_cause.ends_with("node b is unreachable");
              })));
}

TEST_F(Deployments, AFailedPodIsReplacedAfterABackOffThatGrows) {
  Deployment web = app_of<Deployment>("web", 1);
  web.spec.pod.metadata.labels["version"] = "bad";
  create(web);
  for (const int delay : {1, 2, 4}) {
    const Pod failing = pods("web").at(0);
    report(failing, {.stage = Stage::kGone, .evicted = "it filled its disk"});
    settle(Seconds(delay - 1));
    EXPECT_EQ(pods("web").at(0).metadata.uid, failing.metadata.uid);
    settle(Seconds(1));
    EXPECT_THAT(pods("web").at(0).status.rerun_cause, HasSubstr("it filled its disk"));
  }
}

TEST_F(Deployments, PodsWaitForTheirClassAndGetTodaysLimitRange) {
  create(app_of<Deployment>("web", 1, "class=late"));
  EXPECT_THAT(status().waiting.value().message, HasSubstr("no PriorityClass with name late"));
  create("limits l Container request.cpu=2");
  create("class late value=7");
  EXPECT_EQ(pods("web").at(0).spec.priority, Priority(7));
  EXPECT_EQ(pods("web").at(0).spec.containers.at(0).resources.requests.at(ResourceName("cpu")).text(), "2");
  EXPECT_EQ(condition_of(status(), AppCondition::kReplicaFailure), nullptr);
}

TEST_F(Deployments, ABudgetCountsEvictionsOfOneStep) {
  create(app_of<Deployment>("web", 3));
  create_budget("50%");
  const std::vector<Pod> all = pods("web");
  EXPECT_TRUE(evict(all.at(0)));
  EXPECT_EQ(evict(all.at(1)).error().reason, Reason::kTooManyRequests);
  settle();
  EXPECT_TRUE(evict(all.at(1)));
}

TEST_F(Deployments, AFairShareTakesNeitherTheLastReadyReplicaNorWhatABudgetKeeps) {
  for (const bool with_budget : {true, false}) {
    create(app_of<Deployment>("web", 2, "cpu=4"));
    if (with_budget) create_budget("2");
    if (with_budget) create("queue other weight=100");
    create("job first queue=other role.w=1 cpu=4");
    create("job second queue=other role.w=1 cpu=1");
    EXPECT_THAT(serving("web"), SizeIs(with_budget ? 2 : 1));
    for (const Ref& each : {ref<Deployment>("web"), ref<VolcanoJob>("first"), ref<VolcanoJob>("second")})
      remove(each);
    if (with_budget) remove(ref<DisruptionBudget>("keep"));
  }
}

TEST_F(Deployments, ATenantsPodsRunAsTheTenantAndNoCallerCanPlantARevision) {
  const Author tenant = Tenant{UserId(1001)};
  edit<Namespace>("default", [](Namespace& each) { each.metadata.annotations[kUidsAnnotation] = "1001"; });
  create(app_of<Deployment>("web", 1), tenant);
  EXPECT_EQ(pods("web").at(0).spec.tenant, UserId(1001));
  ReplicaSet planted = app_of<ReplicaSet>("planted", 0);
  planted.metadata.owners = {controller_reference(kKindOf<Deployment>, get<Deployment>("web").metadata)};
  EXPECT_EQ(scheduler_->create(planted, now_, tenant).error().reason, Reason::kForbidden);
  EXPECT_EQ(scheduler_->create(ControllerRevision{{.name = ObjectName("r")}}, now_).error().reason,
            Reason::kForbidden);
}

TEST_F(Deployments, AWideOneThatWaitsMakesFewPodsAndGoesWhole) {
  create(app_of<Deployment>("web", 100'000, "cpu=5"));
  EXPECT_THAT(pods("web"), SizeIs(256));
  remove(ref<Deployment>("web"));
  EXPECT_THAT(pods("web"), IsEmpty());
  EXPECT_THAT(scheduler_->refs(kKindOf<ReplicaSet>, {}), IsEmpty());
}

TEST_F(Deployments, RandomEditsAndElectionsKeepTheBoundsAndEndInTheLastVersion) {
  std::mt19937 random(1);
  const auto one_of = [&](auto... choices) {
    return std::array{choices...}.at(random() % sizeof...(choices));
  };
  hear("a", 16);
  for (int round = 0; round < 8; ++round) {
    const std::int32_t replicas = one_of(1, 2, 5);
    const std::int32_t unavailable = one_of(0, 1);
    const std::int32_t surge = unavailable == 0 ? one_of(1, 2) : one_of(0, 1);
    Deployment web = app_of<Deployment>("web", replicas);
    web.spec.strategy.rolling = {CountOrPercent(std::to_string(unavailable)),
                                 CountOrPercent(std::to_string(surge))};
    create(web);
    after_step_ = [&] {
      EXPECT_GE(std::ssize(serving("web")), replicas - unavailable);
      EXPECT_LE(std::ranges::count(pods("web"), false, is_deleted), replicas + surge);
    };
    for (int edits = 0; edits < 6; ++edits) {
      roll_out(one_of("v1", "v2", "v3", "bad", "crashing", "mistyped"), Seconds(one_of(0, 3, 7)));
      if (one_of(true, false)) elect();
    }
    roll_out("v4");
    EXPECT_EQ(progress(), kRolloutComplete);
    after_step_ = nullptr;
    remove(ref<Deployment>("web"));
  }
}

}  // namespace
}  // namespace picket::sched
