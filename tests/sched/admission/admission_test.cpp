#include <gmock/gmock.h>

#include "sched/kinds/registry.h"
#include "sched/records/entropy.h"
#include "sched/validation/validate.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace admission_test {

using testing::HasSubstr;

// As an earlier release, which checked less, would have stored it.
Object as_stored(const std::string& line, std::uint64_t serial) {
  Object object = manifest_of(line);
  EXPECT_TRUE(normalize(object));
  metadata_of(object).uid = Entropy({}).uid(Revision(serial));
  metadata_of(object).created_in = metadata_of(object).revision = Revision(serial);
  return object;
}

TEST(LimitKeys, ThoseThatAreStoredAlreadyKeepNoObjectFromBeingEditedOrDeleted) {
  for (const auto& [old, worse] :
       {std::pair<std::string, std::string>("quota q count/jobs=1", " count/pod=1"),
        {"queue q capability.limits.nvidia.com/gpu=1", " capability.count/pods=1"},
        {"limits q Container max.limits.nvidia.com/gpu=1", " max.requests.a.b/c=1"}}) {
    Scheduler scheduler({as_stored(old, 1)}, Revision(1), Seed{}, Now());
    Object edited = manifest_of(old);
    metadata_of(edited).labels["team"] = "lab";
    EXPECT_TRUE(scheduler.replace(edited, Now())) << old;
    EXPECT_THAT(scheduler.replace(manifest_of(old + worse), Now()).error().message,
                HasSubstr("limit nothing"));
    EXPECT_TRUE(scheduler.remove(ref_of(edited), {}, Now())) << old;
  }
}

TEST(FinishedJobs, ANamespaceThatKeepsTooManyForTheirTimeToLiveGetsNoMoreOfThem) {
  std::vector<Object> stored;
  for (std::uint64_t i = 1; i <= kFinishedJobsKept; ++i) {
    stored.push_back(as_stored(fmt::format("job j{} ttl=60 role.w=1", i), i));
    object_cast<VolcanoJob>(stored.back()).status.state.phase = JobPhase::kCompleted;
  }
  Now now;
  Scheduler scheduler(stored, Revision(kFinishedJobsKept), Seed{}, now);
  const Object more = manifest_of("job more ttl=60 role.w=1");
  EXPECT_EQ(scheduler.create(more, now).error().field, "spec.ttlSecondsAfterFinished");
  EXPECT_TRUE(scheduler.create(manifest_of("job plain role.w=1"), now));
  EXPECT_EQ(scheduler.replace(manifest_of("job plain ttl=60 role.w=1"), now).error().reason,
            Reason::kForbidden);

  ASSERT_TRUE(scheduler.create(manifest_of("namespace lab"), now));
  Object elsewhere = more;
  metadata_of(elsewhere).name_space = NamespaceName("lab");
  EXPECT_TRUE(scheduler.create(elsewhere, now));

  now.boot += Seconds(60);
  scheduler.step(now);
  EXPECT_TRUE(scheduler.create(more, now));
}

TEST(SkippedFields, OnlyValuesThatPromiseNothingAreAccepted) {
  for (const auto& [policy, accepted] :
       {std::pair("none", true), {"best-effort", true}, {"restricted", false}, {"single-numa-node", false}}) {
    Object job = manifest_of("job j role.w=1");
    object_cast<VolcanoJob>(job).spec.roles[0].topology_policy = policy;
    EXPECT_EQ(normalize(job).has_value(), accepted) << policy;
  }
  for (const auto& [finalizer, accepted] : {std::pair("kubernetes", true), {"example.com/backup", false}}) {
    Object name_space = Namespace{{ObjectName("lab")}, {{finalizer}}};
    EXPECT_EQ(normalize(name_space).has_value(), accepted) << finalizer;
  }
}

}  // namespace admission_test
}  // namespace picket::sched
