#include "agent/cluster/record_keys.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "agent/cluster/storage.h"
#include "sched/kinds/registry.h"
#include "tests/agent/support/manual_loop.h"

namespace picket::agent {
namespace {

sched::Object object_with_uid(sched::Kind kind, const std::string& uid, const std::string& name = "a") {
  sched::Object object = sched::blank(kind);
  object.metadata() = {.name = sched::ObjectName(name), .uid = sched::Uid(uid)};
  return object;
}

TEST(RecordKeys, EveryKindHasItsOwnAndABareNameIsOfFormatOne) {
  for (const sched::KindInfo& each : sched::all_kinds()) {
    EXPECT_EQ(kind_stored_as(record_kind_of(each.kind)), each.kind);
    EXPECT_LE(format_needed_by(each.kind), store::kNewestFormat);
  }
  EXPECT_EQ(record_kind_of(sched::kKindOf<sched::VolcanoJob>).text, "Job.batch.volcano.sh");
  EXPECT_EQ(record_kind_of(sched::kKindOf<sched::BatchJob>).text, "Job.batch");
  EXPECT_EQ(record_kind_of(sched::Kind::kPod).text, "Pod");
  EXPECT_EQ(kind_stored_as(store::RecordKind("Job")), sched::kKindOf<sched::VolcanoJob>);
  EXPECT_EQ(kind_stored_as(store::RecordKind("CronJob")), sched::kKindOf<sched::VolcanoCronJob>);
  EXPECT_EQ(kind_stored_as(store::RecordKind("Job.example.test")), std::nullopt);
  EXPECT_EQ(kind_stored_as(store::RecordKind("Member")), std::nullopt);
}

TEST(RecordKeys, OneEntryMovesEveryRecordAndKeepsItsStepsOwnChanges) {
  const store::Record unknown{{store::RecordKind("Widget"), "w"}, "kept"};
  const sched::Object deleted = object_with_uid(sched::Kind::kQueue, "deleted");
  const sched::Object edited = object_with_uid(sched::Kind::kQueue, "edited", "after");
  store::Batch untouched{{unknown}};
  for (const sched::KindInfo& each : sched::all_kinds()) {
    if (format_needed_by(each.kind) == store::kFirstFormat)
      untouched.puts.push_back(record_of(object_with_uid(each.kind, std::string(each.plural))));
  }
  store::Batch first = untouched;
  first.puts.push_back(record_of(deleted));
  first.puts.push_back(record_of(object_with_uid(sched::Kind::kQueue, "edited", "before")));
  use_first_format_keys(first);
  for (const store::Record& each : first.puts)
    EXPECT_THAT(each.key.kind.text, testing::Not(testing::HasSubstr(".")));

  std::string directory = std::filesystem::temp_directory_path() / "picket-keys-XXXXXX";
  ASSERT_NE(mkdtemp(directory.data()), nullptr);
  {
    const auto database = store::Database::open(directory).value();
    ASSERT_TRUE(store::Replica::bootstrap(*database, MemberId(1), first));
    ManualLoop loop;
    Storage storage(loop, *database, MemberId(1), [](MemberId, const Frame&) {}, [] {});
    loop.run();
    EXPECT_EQ(storage.format(), store::kFirstFormat);

    const store::Index before = storage.view().applied;
    const store::Batch step{{record_of(edited), store::format_record(store::kNewestFormat)},
                            {key_of(deleted)}};
    storage.propose(storage.view().term, step, [](const Result<store::Index>& index) { EXPECT_TRUE(index); });
    loop.run();
    EXPECT_EQ(storage.view().applied, before.next());
    EXPECT_EQ(storage.format(), store::kNewestFormat);
    std::vector<store::Record> expected = untouched.puts;
    expected.insert(expected.end(), step.puts.begin(), step.puts.end());
    EXPECT_THAT(store::collect(database->records()).value(), testing::UnorderedElementsAreArray(expected));
    EXPECT_EQ(read_replicated(database->records())->format, store::kNewestFormat);
  }
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace picket::agent
