#include "agent/leader/requests/watch_cache.h"

#include <gmock/gmock.h>

#include "base/wire.h"

namespace picket::agent {
namespace history_test {

using sched::Kind;
using testing::ElementsAre;
using testing::IsEmpty;

class WatchCacheTest : public testing::Test {
 protected:
  WatchCacheTest() { step(); }

  static sched::Ref ref(Kind kind, const char* name = "") {
    return {kind, sched::NamespaceName("default"), sched::ObjectName(name)};
  }

  template <class T>
  sched::Revision create(const std::string& name, T object = {}) {
    object.metadata.name = sched::ObjectName(name);
    object.metadata.name_space = sched::NamespaceName("default");
    return sched::metadata_of(scheduler_.create(std::move(object), {}).value()).revision;
  }

  void create_map(const std::string& name, std::size_t bytes = 0) {
    sched::ConfigMap map;
    map.metadata.annotations["filler"] = std::string(bytes, 'x');
    create(name, map);
  }

  void remove(Kind kind, const char* name) { ASSERT_TRUE(scheduler_.remove(ref(kind, name), {}, {})); }

  sched::Revision step() {
    watch_cache_.note(scheduler_, scheduler_.step({}), {}, now_);
    return scheduler_.revision();
  }

  // Resumes after each change, as a client may.
  std::vector<std::string> since(sched::Revision after, Kind kind = Kind::kConfigMap) {
    std::vector<std::string> lines;
    while (true) {
      const WatchResponse reply = watch_cache_.read(scheduler_, {ref(kind), after}, now_).value();
      if (reply.expired) return {"expired"};
      if (reply.changes.empty()) return lines;
      const sched::Object object = wire::decode<sched::Object>(reply.changes.front().object).value();
      lines.push_back(
          fmt::format("{} {}", name_of(reply.changes.front().type), sched::metadata_of(object).name));
      if (sched::metadata_of(object).revision <= after) return {"out of order"};
      after = sched::metadata_of(object).revision;
    }
  }

  sched::Scheduler scheduler_{{}, {}, {1, 2}, {}};
  WatchCache watch_cache_{sched::Revision()};
  Instant now_;
};

TEST_F(WatchCacheTest, EachChangeOfAStepCanBeResumedFromAndANameIsFreedBeforeItIsTaken) {
  for (const char* name : {"a", "b", "c"}) create_map(name);
  const sched::Revision listed = step();
  remove(Kind::kConfigMap, "b");
  create_map("b");
  remove(Kind::kConfigMap, "c");
  create_map("d");
  create_map("brief");
  remove(Kind::kConfigMap, "brief");
  step();
  EXPECT_THAT(since(listed), ElementsAre("DELETED b", "ADDED b", "ADDED d", "DELETED c"));
}

TEST_F(WatchCacheTest, ANewLeaderGoesOnOnlyFromWhereItBegan) {
  const sched::Revision early = step();
  create_map("a");
  const sched::Revision last = step();
  watch_cache_ = WatchCache(last);
  create_map("b");
  const sched::Revision now = step();
  EXPECT_THAT(since(early), ElementsAre("expired"));
  EXPECT_THAT(since(last), ElementsAre("ADDED b"));
  EXPECT_THAT(since(now.next()), ElementsAre("expired"));
}

TEST_F(WatchCacheTest, ItKeepsLittleUntilAListAndAgainAfterwards) {
  const sched::Revision unlisted = step();
  create_map("a", WatchCache::kRestingBytes);
  const sched::Revision listed = step();
  EXPECT_LT(watch_cache_.bytes(), WatchCache::kRestingBytes);
  EXPECT_EQ(watch_cache_.wake_at(), std::nullopt);

  watch_cache_.expect_watch(scheduler_, Kind::kConfigMap, now_);
  create_map("b", WatchCache::kRestingBytes);
  step();
  EXPECT_THAT(since(unlisted), ElementsAre("expired"));
  EXPECT_THAT(since(listed), ElementsAre("ADDED b"));

  now_ = watch_cache_.wake_at().value();
  step();
  EXPECT_LT(watch_cache_.bytes(), WatchCache::kRestingBytes);
  EXPECT_EQ(watch_cache_.wake_at(), std::nullopt);
}

TEST_F(WatchCacheTest, ABusyKindWithNoWatcherIsNotRecordedForAWhile) {
  create_map("a", WatchCache::kRestingBytes);
  step();
  create_map("b");
  const sched::Revision written = step();
  create_map("c");
  const sched::Revision last = step();
  now_ += WatchCache::kRestingPeriod;
  create_map("d");
  step();
  EXPECT_THAT(since(written), ElementsAre("expired"));
  EXPECT_THAT(since(last), ElementsAre("ADDED d"));
}

TEST_F(WatchCacheTest, AFloodIsBoundedAndEndsNoWatchOfAnotherKind) {
  const sched::Revision listed = step();
  EXPECT_THAT(since(listed), IsEmpty());
  create<sched::Secret>("quiet");
  for (int i = 0; i < 50; ++i) {
    create_map(fmt::format("m{}", i), 200'000);
    step();
    ASSERT_LE(watch_cache_.bytes(), WatchCache::kBytesMax);
  }
  EXPECT_THAT(since(listed), ElementsAre("expired"));
  EXPECT_THAT(since(listed, Kind::kSecret), ElementsAre("ADDED quiet"));
}

TEST_F(WatchCacheTest, AQuotaIsReportedWhenItsUseChangesAndOnlyThen) {
  sched::ResourceQuota quota;
  quota.spec.hard[sched::ResourceName("pods")] = sched::Quantity::parse("5").value();
  create("team", quota);
  const sched::Revision listed = step();
  watch_cache_.expect_watch(scheduler_, Kind::kResourceQuota, now_);
  create_map("a");
  step();
  EXPECT_THAT(since(listed, Kind::kResourceQuota), IsEmpty());
  sched::Pod pod;
  pod.spec.containers.push_back({.name = sched::ContainerName("main"), .command = {"true"}});
  create("p", pod);
  step();
  EXPECT_THAT(since(listed, Kind::kResourceQuota), ElementsAre("MODIFIED team"));
}

}  // namespace history_test
}  // namespace picket::agent
