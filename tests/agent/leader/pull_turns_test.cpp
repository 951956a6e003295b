#include "agent/leader/nodes/pull_turns.h"

#include <gtest/gtest.h>

namespace picket::agent {
namespace {

class PullTurnsTest : public testing::Test {
 protected:
  using enum platform::PullStage;

  PullTurnsTest() {
    for (const MemberId member : {a_, b_, c_}) attach(member, SessionId(1));
  }
  void attach(MemberId member, SessionId session) {
    ASSERT_TRUE(sessions_.accept(member, {session, Sequence(1), Attach()}, Instant()));
  }
  void announce(MemberId member, platform::PullStage stage, const char* architecture = "arm64") {
    turns_.note(member, *sessions_.session_of(member),
                {{{image_.name, platform::Architecture(architecture), stage}}});
  }
  [[nodiscard]] MemberId downloader() const { return turns_.turn(image_, c_, sessions_).downloader; }

  const MemberId a_{1};
  const MemberId b_{2};
  const MemberId c_{3};
  const FindImage image_{.name = sched::ImageName("app:1"), .architecture = platform::Architecture("arm64")};
  Sessions sessions_{a_, Duration(10'000), [](MemberId, const Frame&) {}};
  PullTurns turns_;
};

TEST_F(PullTurnsTest, GoToWhoeverHasWaitedLongestForThatArchitecture) {
  announce(a_, kLookingUp);
  announce(c_, kDownloading, "amd64");
  EXPECT_EQ(downloader(), MemberId());
  EXPECT_EQ(turns_.turn(image_, c_, sessions_).other_puller, a_);
  announce(b_, kWaiting);
  announce(a_, kWaiting);
  announce(b_, kWaiting);
  EXPECT_EQ(downloader(), b_);
  turns_.note(b_, SessionId(1), {});
  EXPECT_EQ(downloader(), a_);
}

TEST_F(PullTurnsTest, StayWithADownloadThatBeganUnderAnotherLeaderUntilItsSessionEnds) {
  announce(a_, kWaiting);
  announce(b_, kDownloading);
  EXPECT_EQ(downloader(), b_);
  attach(b_, SessionId(2));
  EXPECT_EQ(downloader(), a_);
}

}  // namespace
}  // namespace picket::agent
