#include <gmock/gmock.h>

#include "sched/kinds/core/pod_status.h"
#include "sched/kinds/registry.h"
#include "sched/validation/validate.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

template <class T>
T make(const std::string& line) {
  return object_cast<T>(manifest_of(line));
}

std::string field_at_fault(Object object) {
  const Verdict<> verdict = normalize(object);
  if (verdict) return "none";
  EXPECT_EQ(verdict.error().reason, Reason::kInvalid);
  EXPECT_THAT(verdict.error().message, HasSubstr("is invalid: " + verdict.error().field + ": "));
  return verdict.error().field;
}

TEST(Normalize, FillsInDefaultsOnce) {
  Object object = manifest_of("job j role.=2 limits.cpu=2 limits.memory=1Gi cpu=1 role.w=5 role-min=3");
  ASSERT_TRUE(normalize(object));
  const VolcanoJob job = object_cast<VolcanoJob>(object);
  EXPECT_EQ(job.metadata.name_space.text, "default");
  EXPECT_EQ(job.spec.queue.text, "default");
  EXPECT_EQ(job.spec.min_available, 5);
  EXPECT_EQ(job.spec.roles[0].name.text, "default0");
  const ResourceList& requests = job.spec.roles[0].pod.spec.containers[0].resources.requests;
  EXPECT_EQ(requests.at(ResourceName("cpu")).text(), "1");
  EXPECT_EQ(requests.at(ResourceName("memory")).text(), "1Gi");
  ASSERT_TRUE(normalize(object));
  EXPECT_TRUE(object_cast<VolcanoJob>(object) == job);
}

TEST(Normalize, NamesTheFieldAtFault) {
  const std::string resources = "spec.containers[0].resources.";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"pod Upper", "metadata.name"},
      {"pod a..b", "metadata.name"},
      {"namespace a.b", "metadata.name"},
      {"pod p no-command", "spec.containers[0].command"},
      {"pod p no-command image=ubuntu", "none"},
      {"pod p cpu=2 limits.cpu=1", resources + "requests[cpu]"},
      {"pod p gpu=1", resources + "requests[gpu]"},
      {"pod p pods=1", resources + "requests[pods]"},
      {"pod p nvidia.com/gpu=1", resources + "requests[nvidia.com/gpu]"},
      {"pod p limits.nvidia.com/gpu=500m", resources + "limits[nvidia.com/gpu]"},
      {"pod p grace=-1", "spec.terminationGracePeriodSeconds"},
      {"pod p select.zone=a/b", "spec.nodeSelector[zone]"},
      {"job j", "spec.tasks"},
      {"job j role.a=1 role.a=1", "spec.tasks[1].name"},
      {"job j role.a=-1", "spec.tasks[0].replicas"},
      {"job j role.a=100000", "none"},
      {"job j role.a=100000 role.b=1", "spec.tasks[1].replicas"},
      {"job j role.a=1 role-min=2", "spec.tasks[0].minAvailable"},
      {"job j min=3 role.a=2", "spec.minAvailable"},
      {"job j role.a=1 role.b=1 limits.cpu=10E",
       "spec.tasks[1].template.spec.containers[0].resources.limits[cpu]"},
      {"job " + std::string(59, 'j') + " role.a=10", "none"},
      {"job " + std::string(59, 'j') + " role.a=11", "spec.tasks[0].name"},
      {"quota q pods=1.5", "spec.hard[pods]"},
      {"quota q bananas=1", "spec.hard[bananas]"},
      {"group g min=-1", "spec.minMember"},
  };
  for (const auto& [line, field] : cases) EXPECT_EQ(field_at_fault(manifest_of(line)), field) << line;
}

TEST(Normalize, RefusesWhatAProcessCannotBeGiven) {
  const auto with = [](auto change) {
    Pod pod = make<Pod>("pod p");
    change(pod.spec.containers[0]);
    return field_at_fault(pod);
  };
  EXPECT_EQ(with([](Container& each) { each.args = {"a", "b\0c"s}; }), "spec.containers[0].args[1]");
  EXPECT_EQ(with([](Container& each) { each.command = {""}; }), "spec.containers[0].command[0]");
  EXPECT_EQ(with([](Container& each) { each.env = {{"A=B"}}; }), "spec.containers[0].env[0].name");
  EXPECT_EQ(with([](Container& each) { each.env = {{"A", "\0"s}}; }), "spec.containers[0].env[0].value");
  EXPECT_EQ(with([](Container& each) { each.working_dir = "here"; }), "spec.containers[0].workingDir");
  EXPECT_EQ(with([](Container& each) { each.name.text = "../up"; }), "spec.containers[0].name");
  EXPECT_EQ(with([](Container& each) { each.security.user = UserId(UINT32_MAX); }),
            "spec.containers[0].securityContext.runAsUser");
}

class Writes : public testing::Test {
 protected:
  Writes() {
    scheduler_.node_heard({.name = n1_}, now_);
    scheduler_.step(now_);
  }
  Pod pod(const char* name) {
    return object_cast<Pod>(scheduler_.get({Kind::kPod, {}, ObjectName(name)}).value());
  }

  NodeName n1_{"n1"};
  Now now_;
  Scheduler scheduler_{{}, Revision(), Seed{1, 2}, now_};
};

TEST_F(Writes, AStaleVersionOrAnotherUidIsAConflict) {
  const Pod created = object_cast<Pod>(scheduler_.create(manifest_of("pod p"), now_).value());
  scheduler_.step(now_);
  EXPECT_EQ(scheduler_.replace(created, now_).error().reason, Reason::kConflict);
  EXPECT_EQ(scheduler_.remove(ref_of(created), {.only_if_uid = Uid("other")}, now_).error().reason,
            Reason::kConflict);
  EXPECT_TRUE(scheduler_.replace(pod("p"), now_));
  EXPECT_TRUE(scheduler_.step(now_).empty());
}

TEST_F(Writes, AReplacementKeepsWhatANewerReleaseWrote) {
  Pod stored = make<Pod>("pod p");
  stored.metadata = {.name = ObjectName("p"),
                     .name_space = NamespaceName("default"),
                     .uid = Uid("u"),
                     .revision = Revision(1),
                     .created_in = Serial(1)};
  stored.unread.append("\xf8\x7f\x01");  // Field 2047.
  stored.metadata.unread = stored.status.unread = stored.spec.containers[0].unread = stored.unread;
  Scheduler loaded({stored}, Revision(1), Seed{}, now_);
  Pod given = make<Pod>("pod p");
  given.metadata.labels["app"] = "web";
  const Pod replaced = object_cast<Pod>(loaded.replace(given, now_).value());
  stored.metadata.labels = given.metadata.labels;
  stored.metadata.revision = loaded.revision();
  complete_status(stored);
  EXPECT_TRUE(replaced == stored);
}

TEST_F(Writes, ACallerCannotSetStatusOrJoinAJob) {
  Pod given = make<Pod>("pod p");
  given.status = {.phase = PodPhase::kSucceeded, .replica = Replica{Serial(1)}, .tombstone = true};
  ASSERT_TRUE(scheduler_.create(given, now_));
  PodStatus status = pod("p").status;
  status.conditions.clear();  // Those that a read adds.
  EXPECT_TRUE(status == PodStatus());
}

TEST_F(Writes, GeneratedNamesDifferAndUidsAscend) {
  Pod given = make<Pod>("pod p");
  given.metadata = {.generate_name = "run-"};
  const Metadata first = metadata_of(scheduler_.create(given, now_).value());
  const Metadata second = metadata_of(scheduler_.create(given, now_).value());
  EXPECT_THAT(first.name.text, testing::MatchesRegex("run-[a-z0-9]{5}"));
  EXPECT_THAT(first.uid.text,
              testing::MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
  EXPECT_NE(first.name.text, second.name.text);
  EXPECT_LT(first.uid.text.substr(0, 13), second.uid.text.substr(0, 13));
  EXPECT_NE(first.uid.text.substr(13), second.uid.text.substr(13));
}

TEST_F(Writes, AJobsPodsHaveVolcanosLabelsAndOwner) {
  const Object job = scheduler_.create(manifest_of("job j role.w=2"), now_).value();
  scheduler_.step(now_);
  const Metadata metadata = scheduler_.pods_of(ref_of(job)).at(1).metadata;
  EXPECT_EQ(metadata.labels, (Labels{{kJobNameLabel, "j"},
                                     {kJobNamespaceLabel, "default"},
                                     {kQueueLabel, "default"},
                                     {kRoleLabel, "w"},
                                     {kIndexLabel, "1"}}));
  EXPECT_TRUE(
      (metadata.owners == std::vector<OwnerReference>{{"batch.volcano.sh/v1alpha1", "Job", ObjectName("j"),
                                                       metadata_of(job).uid, true, true}}));
  EXPECT_EQ(scheduler_.list(Kind::kPod, {}, parse_selector("volcano.sh/task-index=0").value()).size(), 1);
}

TEST_F(Writes, ACopyIsIndependent) {
  Scheduler copy(scheduler_);
  ASSERT_TRUE(copy.create(manifest_of("pod p"), now_));
  EXPECT_EQ(copy.step(now_).size(), 1);
  EXPECT_EQ(scheduler_.get({Kind::kPod, {}, ObjectName("p")}).error().message, R"(pods "p" not found)");
  EXPECT_TRUE(scheduler_.step(now_).empty());
}

TEST_F(Writes, ReportsFromAnotherNodeOrAttemptAndRepeatsChangeNothing) {
  ASSERT_TRUE(scheduler_.create(manifest_of("pod p"), now_));
  scheduler_.step(now_);
  const PlacementId task = scheduler_.assignments(n1_).at(0).task;
  const Report stuck{.task = task, .stage = Stage::kStuck};
  scheduler_.observe(n1_, stuck, now_);
  EXPECT_EQ(scheduler_.step(now_).size(), 1);
  now_.wall += Seconds(5);
  scheduler_.observe(n1_, stuck, now_);
  scheduler_.observe(NodeName("n2"), {task, Stage::kGone}, now_);
  scheduler_.observe(n1_, {{task.pod, task.attempt.next()}, Stage::kGone}, now_);
  scheduler_.node_heard({.name = n1_}, now_);
  EXPECT_TRUE(scheduler_.step(now_).empty());
}

TEST_F(Writes, CallersAndTheAgentEachKeepTheirOwnNodeLabels) {
  scheduler_.node_heard({n1_, {{"disk", "ssd"}}}, now_);
  Node given = make<Node>("node n1");
  given.metadata.labels = {{"zone", "a"}};
  ASSERT_TRUE(scheduler_.replace(given, now_));
  scheduler_.node_heard({n1_, {{"gpu", "yes"}}}, now_);
  EXPECT_EQ(metadata_of(scheduler_.get(ref_of(given)).value()).labels,
            (Labels{{"gpu", "yes"}, {"kubernetes.io/hostname", "n1"}, {"zone", "a"}}));
  given.metadata.labels = {{"gpu", "no"}};
  EXPECT_EQ(scheduler_.replace(given, now_).error().field, "metadata.labels[gpu]");
  EXPECT_EQ(scheduler_.create(manifest_of("node n2"), now_).error().reason, Reason::kForbidden);
}

}  // namespace
}  // namespace picket::sched
