#include <gmock/gmock.h>

#include "sched/admission/tenant_grants.h"
#include "sched/kinds/registry.h"
#include "sched/records/records.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

using testing::HasSubstr;

const NodeName kOnlyNode("a");
const NamespaceName kDefault("default");
const NamespaceName kLab("lab");
const Tenant kTenant{UserId(1001)};

ConfigMap config_map(const std::string& name, ByteCount size, const NamespaceName& name_space = kDefault) {
  return {{.name = ObjectName(name), .name_space = name_space},
          {{"k", std::string(static_cast<std::size_t>(size.value), 'x')}}};
}

BatchJob array(const std::string& name, std::int32_t points, const NamespaceName& name_space = kDefault) {
  BatchJob job{{.name = ObjectName(name), .name_space = name_space},
               {.parallelism = 50, .completions = points}};
  job.spec.mode = CompletionMode::kIndexed;
  job.spec.pod.spec = object_cast<Pod>(manifest_of("pod any cpu=1")).spec;
  job.spec.pod.spec.restart_policy = RestartPolicy::kNever;
  return job;
}

// One node of 100 CPUs, and a tenant's namespace.
class Limits : public testing::Test {
 protected:
  Limits() {
    scheduler_.node_heard(
        {.name = kOnlyNode, .allocatable = {{ResourceName("cpu"), Quantity::from_units(100)}}}, {});
    create(Namespace{{.name = ObjectName(kLab.text), .annotations = {{kUidsAnnotation, "1001"}}}});
  }

  void create(Object object) {
    const Verdict<Object> created = scheduler_.create(std::move(object), {});
    ASSERT_TRUE(created) << created.error().message;
    scheduler_.step({});
  }

  // Returns the refusal of the first ConfigMap that does not fit.
  Refusal fill(ByteCount each, const NamespaceName& name_space, const Author& author = {}) {
    for (int tries = 0; tries < 1'000; ++tries) {
      const Verdict<Object> made =
          scheduler_.create(config_map(fmt::format("c{}", made_++), each, name_space), {}, author);
      if (!made) return made.error();
    }
    return {Reason::kInternalError, "nothing was refused"};
  }

  // Until no pod is left to run. Returns the largest size that the state had.
  ByteCount run_pods(const std::function<bool(const Pod&)>& fails = [](const Pod&) { return false; }) {
    ByteCount largest;
    for (bool any = true; std::exchange(any, false);) {
      scheduler_.step({});
      largest = std::max(largest, scheduler_.state_size());
      for (const Change& change : scheduler_.resident()) {
        const Pod* pod = object_cast<Pod>(change.after.get());
        if (pod == nullptr || is_unplaced(*pod)) continue;
        ContainerStatus container{pod->spec.containers.front().name};
        container.state.terminated = {.exit_code = fails(*pod) ? 1 : 0};
        scheduler_.observe(kOnlyNode, {{pod->metadata.uid, pod->status.attempt}, Stage::kGone, {container}},
                           {});
        any = true;
      }
    }
    return largest;
  }

  [[nodiscard]] BatchJob job(const std::string& name, const NamespaceName& name_space = kDefault) const {
    return object_cast<BatchJob>(scheduler_.get({kKindOf<BatchJob>, name_space, ObjectName(name)}).value());
  }

  Scheduler scheduler_{{}, {}, {1, 2}, {}};
  int made_ = 0;
};

TEST_F(Limits, AFullStateRefusesNewObjectsButRunsItsJobsAndTakesDeletes) {
  scheduler_.limit_state({mebibytes(4), kOnlyNode});
  ASSERT_TRUE(scheduler_.create(array("admitted", 3), {}));
  fill(kibibytes(100), kDefault);
  const Refusal refusal = fill(kibibytes(1), kDefault);
  EXPECT_EQ(refusal.reason, Reason::kForbidden);
  EXPECT_THAT(refusal.message, testing::AllOf(HasSubstr("limit of 4.0 MiB"), HasSubstr("memory of node a")));
  EXPECT_LE(scheduler_.state_size(), mebibytes(4));

  run_pods();
  EXPECT_EQ(job("admitted").status.succeeded, 3);
  Object node = scheduler_.get(ref_of(kOnlyNode)).value();
  metadata_of(node).labels["rack"] = "7";
  EXPECT_TRUE(scheduler_.replace(node, {}));
  EXPECT_TRUE(scheduler_.remove({Kind::kConfigMap, kDefault, ObjectName("c0")}, {}, {}));
  EXPECT_TRUE(scheduler_.create(config_map("again", kibibytes(50)), {}));
}

TEST_F(Limits, ATenantLeavesAsMuchFreeAsItTakes) {
  scheduler_.limit_state({mebibytes(4), kOnlyNode});
  EXPECT_THAT(fill(kibibytes(20), kLab, kTenant).message, HasSubstr("namespace lab has"));
  EXPECT_GT(scheduler_.state_size(), kibibytes(1900));
  EXPECT_LT(scheduler_.state_size(), kibibytes(2100));
  EXPECT_TRUE(scheduler_.create(config_map("an-admins", kibibytes(1000)), {}));
}

TEST_F(Limits, PastTheLimitOfResourcesOnlyANodeAddsOne) {
  const auto ask_for = [&](const std::string& name) {
    BatchJob job = array(name, 1);
    job.spec.pod.spec.containers.at(0).resources.limits[ResourceName("example.com/" + name)] =
        Quantity::from_units(1);
    Verdict<Object> made = scheduler_.create(std::move(job), {});
    scheduler_.step({});
    return made;
  };
  int accepted = 0;
  while (accepted < 1'000 && ask_for(fmt::format("r{}", accepted))) ++accepted;
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(250), testing::Lt(256)));
  EXPECT_THAT(ask_for("fpga").error().message, HasSubstr("no node offers \"example.com/fpga\""));
  create(array("plain", 1));

  scheduler_.node_heard(
      {.name = NodeName("b"), .allocatable = {{ResourceName("example.com/fpga"), Quantity::from_units(1)}}},
      {});
  scheduler_.step({});
  EXPECT_TRUE(ask_for("fpga"));
}

TEST_F(Limits, ANamespaceOfJobsThatAreLargeOnceDecodedIsDeletedOverManySteps) {
  for (int i = 0; i < 20; ++i) {
    BatchJob job = array(fmt::format("j{}", i), 1, kLab);
    job.spec.suspend = true;
    job.spec.pod.spec.containers.at(0).args.resize(60'000);
    create(std::move(job));
  }
  ASSERT_TRUE(scheduler_.remove(ref_of(kLab), {}, {}));
  int steps = 0;
  for (; steps < 100 && scheduler_.get(ref_of(kLab)); ++steps)
    EXPECT_LE(scheduler_.step({}, [] { return false; }).size(), 8U);
  EXPECT_THAT(steps, testing::AllOf(testing::Gt(2), testing::Lt(20)));
}

TEST_F(Limits, AConfigMapOfManyKeysCountsForWhatItTakesDecoded) {
  ConfigMap keys = config_map("keys", {});
  for (int i = 0; i < 50'000; ++i) keys.data[std::to_string(i)];
  create(std::move(keys));
  EXPECT_GT(scheduler_.state_size(), mebibytes(4));  // The keys are 0.2 MiB of text.
}

TEST_F(Limits, TheSizeReturnsToWhereItBegan) {
  const ByteCount before = scheduler_.state_size();
  create(array("done", 20, kLab));
  run_pods();
  create(array("runs", 500, kLab));
  create(manifest_of("job waits role.w=2 cpu=200"));
  create(config_map("c", kibibytes(100), kLab));
  ASSERT_TRUE(scheduler_.remove({kKindOf<VolcanoJob>, kDefault, ObjectName("waits")}, {}, {}));
  ASSERT_TRUE(scheduler_.remove(ref_of(kLab), {}, {}));
  run_pods();
  create(Namespace{{.name = ObjectName(kLab.text), .annotations = {{kUidsAnnotation, "1001"}}}});
  EXPECT_NEAR(scheduler_.state_size().value, before.value, 16);
}

TEST_F(Limits, ALongArrayDropsOnlyItsOwnOldestSuccesses) {
  scheduler_.limit_state({mebibytes(20), kOnlyNode});
  create(array("small", 10));
  create(array("others", 10, kLab));
  run_pods();
  BatchJob long_array = array("long", 2'000);
  long_array.spec.backoff_limit_per_index = 0;
  create(long_array);
  const ByteCount largest =
      run_pods([](const Pod& pod) { return pod.metadata.name.text.starts_with("long-3-"); });

  EXPECT_LT(largest, mebibytes(7));
  EXPECT_EQ(job("long").status.succeeded, 1'999);
  const std::vector<Pod> kept = scheduler_.pods_of(ref_of(Object(job("long"))));
  ASSERT_THAT(kept.size(), testing::AllOf(testing::Gt(500U), testing::Lt(1'500U)));
  EXPECT_EQ(kept.front().status.phase, PodPhase::kFailed);
  EXPECT_TRUE(kept.back().metadata.name.text.starts_with("long-1999-"));
  EXPECT_EQ(scheduler_.pods_of(ref_of(Object(job("small")))).size(), 10U);
  EXPECT_EQ(scheduler_.pods_of(ref_of(Object(job("others", kLab)))).size(), 10U);
}

TEST_F(Limits, StepsThatAreCutShortEndWhereOneLongStepDoes) {
  for (int i = 0; i < 60; ++i)
    ASSERT_TRUE(scheduler_.create(manifest_of(fmt::format("job j{} role.w=2 cpu={}", i, 1 + i % 3)), {}));
  Scheduler hurried = scheduler_;
  scheduler_.step({});
  int steps = 0;
  do {
    hurried.step({}, [] { return true; });
  } while (hurried.wake_at() == Instant() && ++steps < 10'000);
  EXPECT_GT(steps, 20);
  EXPECT_EQ(hurried.refs(Kind::kPod, {}), scheduler_.refs(Kind::kPod, {}));
  EXPECT_EQ(hurried.overview().waiting_count, scheduler_.overview().waiting_count);
}

TEST_F(Limits, AListOfOneOwnerOrOneNameReadsNothingElse) {
  create(array("few", 3));
  create(array("many", 200));
  run_pods();
  const auto pages_of = [&](const char* field, const std::string& value) {
    Page page{.field_selector = {{field, Operator::kIn, {value}}}, .bounded = true};
    for (int pages = 1; pages < 1'000; ++pages) {
      const Listing listing = scheduler_.list_page(Kind::kPod, kDefault, {}, page, [] { return true; });
      if (!listing.resume_after) return pages;
      EXPECT_EQ(listing.objects.size(), 1U);
      page.after = *listing.resume_after;
    }
    return 0;
  };
  const Uid few = job("few").metadata.uid;
  EXPECT_EQ(pages_of(kOwnerField, few.text), 3);
  EXPECT_EQ(pages_of(kOwnerField, job("many").metadata.uid.text), 200);
  EXPECT_EQ(pages_of("metadata.name", scheduler_.refs(Kind::kPod, {}).at(9).name.text), 1);
  ASSERT_TRUE(scheduler_.remove(ref_of(Object(job("few"))), {}, {}));
  scheduler_.step({});
  EXPECT_EQ(pages_of(kOwnerField, few.text), 1);
}

TEST_F(Limits, ALargeValueIsPagedOutOnlyOnceItIsStored) {
  const Revision before = scheduler_.revision();
  create(config_map("large", kibibytes(100)));
  create(config_map("small", kibibytes(1)));
  const Ref large{Kind::kConfigMap, kDefault, ObjectName("large")};
  const Object whole = scheduler_.get(large).value();
  const ByteCount size = scheduler_.state_size();
  scheduler_.page_out(before);
  EXPECT_FALSE(scheduler_.paged_out(large));

  scheduler_.page_out(scheduler_.revision());
  EXPECT_EQ(scheduler_.paged_out(large), whole.metadata().uid);
  EXPECT_FALSE(scheduler_.paged_out({Kind::kConfigMap, kDefault, ObjectName("small")}));
  EXPECT_EQ(object_cast<ConfigMap>(scheduler_.get(large).value()).data.at("k"), "");
  EXPECT_EQ(scheduler_.state_size(), size);
  scheduler_.page_in(whole);
  EXPECT_TRUE(scheduler_.get(large).value() == whole);
}

}  // namespace
}  // namespace picket::sched
