#include "agent/cluster/storage.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "tests/agent/support/manual_loop.h"

namespace picket::agent {
namespace {

TEST(Storage, OfTwoChangesPlannedFromOneConfigurationOnlyTheFirstIsMade) {
  std::string directory = std::filesystem::temp_directory_path() / "picket-storage-XXXXXX";
  ASSERT_NE(mkdtemp(directory.data()), nullptr);
  {
    const auto database = store::Database::open(directory).value();
    ASSERT_TRUE(store::Replica::bootstrap(*database, MemberId(1), {}));
    ManualLoop loop;
    Storage storage(loop, *database, MemberId(1), [](MemberId, const Frame&) {}, [] {});
    loop.run();

    storage.assign(MemberId(2), store::Role::kStandby);
    storage.assign(MemberId(3), store::Role::kStandby);
    loop.run();
    EXPECT_EQ(storage.view().raft_members.size(), 2);

    storage.assign(MemberId(3), store::Role::kStandby);
    loop.run();
    EXPECT_EQ(storage.view().raft_members.size(), 3);
  }
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace picket::agent
