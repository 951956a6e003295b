#include "tests/sched/support/app_rig.h"

namespace picket::sched {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class DaemonSets : public AppRig {
 protected:
  DaemonSets() {
    for (const char* node : {"a", "b", "c"}) hear(node);
  }

  void edit_node(const char* name, const std::function<void(Node&)>& change) {
    Node node = object_cast<Node>(scheduler_->get({Kind::kNode, {}, ObjectName(name)}).value());
    change(node);
    ASSERT_TRUE(scheduler_->replace(node, now_));
    settle();
  }
};

TEST_F(DaemonSets, PodsFollowTheNodes) {
  edit_node("a", [](Node& node) { node.spec.unschedulable = true; });
  edit_node("b", [](Node& node) { node.spec.taints = {taint_of("gpu:NoSchedule")}; });
  create(app_of<DaemonSet>("agent", "cpu=1 on=role!=off"));
  EXPECT_THAT(serving("agent"), ElementsAre("v1@a", "v1@c"));
  hear("d");
  edit_node("c", [](Node& node) { node.spec.taints = {taint_of("gpu:NoSchedule")}; });
  EXPECT_THAT(serving("agent"), ElementsAre("v1@a", "v1@c", "v1@d"));
  edit_node("a", [](Node& node) { node.metadata.labels["role"] = "off"; });
  edit_node("c", [](Node& node) { node.spec.taints = {taint_of("gpu:NoExecute")}; });
  remove({Kind::kNode, {}, ObjectName("d")});
  EXPECT_THAT(pods("agent"), IsEmpty());
}

TEST_F(DaemonSets, ABadVersionStopsAtOneNode) {
  create(app_of<DaemonSet>("agent"));
  after_step_ = [this] { EXPECT_GE(serving("agent").size(), 2U); };
  for (const char* version : {"bad", "crashing", "mistyped", "v2"}) {
    set_version<DaemonSet>("agent", version);
    settle(Seconds(30));
  }
  EXPECT_THAT(serving("agent"), ElementsAre("v2@a", "v2@b", "v2@c"));
}

TEST_F(DaemonSets, ABadVersionSpreadsNeitherToPodsThatAreDownForAMomentNorPastASilentNode) {
  create(app_of<DaemonSet>("agent"));
  set_version<DaemonSet>("agent", "bad");
  scheduler_->node_silent(*silent_.emplace("a").first, now_);
  for (const bool ready : {false, true}) {
    for (const Pod& pod : pods("agent")) {
      if (pod.spec.node.text != "a") set_ready(pod, ready);
    }
  }
  EXPECT_THAT(serving("agent"), ElementsAre("v1@b", "v1@c"));
}

TEST_F(DaemonSets, AFixReachesPodsThatHaveAllBrokenSinceTheyStarted) {
  create(app_of<DaemonSet>("agent"));
  for (const Pod& pod : pods("agent")) set_ready(pod, false);
  set_version<DaemonSet>("agent", "v2");
  settle(Seconds(30));
  EXPECT_THAT(serving("agent"), ElementsAre("v2@a", "v2@b", "v2@c"));
}

TEST_F(DaemonSets, NeitherASilentNodeNorAStuckPodHoldsUpARollout) {
  create(app_of<DaemonSet>("agent"));
  scheduler_->node_silent(*silent_.emplace("a").first, now_);
  for (const Pod& pod : pods("agent")) {
    if (pod.spec.node.text == "b") make_stuck(pod.metadata.name.text);
  }
  set_version<DaemonSet>("agent", "v2");
  settle(Seconds(1'000));
  EXPECT_THAT(serving("agent"), ElementsAre("v2@b", "v2@c"));
  EXPECT_EQ(get<DaemonSet>("agent").status.waiting.value().reason, "NodeSilent");
  hear("a");
  EXPECT_THAT(serving("agent"), ElementsAre("v2@a", "v2@b", "v2@c"));
}

TEST_F(DaemonSets, AFairShareTakesNoDaemon) {
  create(app_of<DaemonSet>("agent", "cpu=4"));
  create("queue other weight=100");
  create("job j queue=other role.w=1 cpu=1");
  EXPECT_THAT(serving("agent"), SizeIs(3));
}

TEST_F(DaemonSets, HistoryIsTrimmedAndGoesWithTheSet) {
  DaemonSet agent = app_of<DaemonSet>("agent");
  agent.spec.history_limit = 1;
  create(agent);
  for (const char* version : {"v2", "v3", "v4"}) {
    set_version<DaemonSet>("agent", version);
    settle(Seconds(30));
  }
  EXPECT_THAT(scheduler_->refs(kKindOf<ControllerRevision>, {}), SizeIs(2));
  remove(ref<DaemonSet>("agent"));
  EXPECT_THAT(scheduler_->refs(kKindOf<ControllerRevision>, {}), IsEmpty());
}

}  // namespace
}  // namespace picket::sched
